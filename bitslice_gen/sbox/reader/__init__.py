"""Reads an S-box table as people have it: from a paper, a spreadsheet or a program.

Text (`source`) becomes tokens (`tokens`), tokens become lists of entries (`grids`, `layout`), and a list
becomes a table (`entries`). A step that finds two readings refuses, and says how to write the one meant.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from bitslice_gen.errors import InputError, unknown
from bitslice_gen.sbox.reader.entries import require_permutation, to_table
from bitslice_gen.sbox.reader.grids import refuse_empty_cell
from bitslice_gen.sbox.reader.layout import Listing, find_listings
from bitslice_gen.sbox.reader.source import read_text, source_name
from bitslice_gen.sbox.reader.tokens import tokenize
from bitslice_gen.sbox.tables import SIZES, Table

__all__ = ["MAX_BYTES", "read_table", "require_permutation"]

MAX_BYTES = 256 << 10


def read_table(argument: str, names: Iterable[str] = ()) -> Table:
    """The table that `argument` spells out, or that is in the file `PATH`, `PATH:NAME` or `-`.

    `names` are the catalogue's, to suggest one when the argument is neither a table nor a file.
    """
    path, choice = argument, None
    if not _is_source(path):
        path, _, choice = argument.rpartition(":")
    if _is_source(path):
        text = read_text(path, MAX_BYTES)
        try:
            return _table_in(text, path, choice)
        except InputError as error:
            raise InputError(f"{source_name(path)}: {error}") from None
    if re.fullmatch(r"[^\n,\[{]*(?:[/\\][^\s,]+|\.[A-Za-z]\w*)(?::\w+)?", argument) and "\\x" not in argument:
        raise InputError(f"There is no file {argument}. Check the path.")
    if re.fullmatch(r"[A-Za-z][\w-]*", argument) and not find_listings(tokenize(argument)):
        raise unknown("S-box", argument, names)
    return _table_in(argument)


def _table_in(text: str, path: str | None = None, choice: str | None = None) -> Table:
    listings = find_listings(tokenize(text))
    try:
        table = only_table(listings if choice is None else _chosen(listings, choice), path)
    except InputError as error:
        if any(each.fault or len(each.entries) not in (0, *SIZES) for each in listings):
            refuse_empty_cell(text)
        hint = " To run its function, use `bsgen sbox --start`." if "def sbox(" in text else ""
        raise InputError(f"{error}{hint}") from None
    if text.startswith(",0"):  # A data frame's row numbers can make up for the entries that it lacks.
        refuse_empty_cell(text)
    return table


def only_table(listings: list[Listing], path: str | None = None) -> Table:
    """The one table that the listings give. Of several, one in the file at `path` could be chosen."""
    if not listings:
        raise InputError("No table found. Give the outputs in order, as in C56B90AD3EF84712 or 12,5,6,11,...")
    if len(wholes := {each.part_of for each in listings}) == 1 and (whole := wholes.pop()):
        return to_table(whole)
    if len(listings) == 1:
        return to_table(listings[0])
    if len(tables := {_table_or_none(listing) for listing in listings}) == 1 and (table := tables.pop()):
        return table
    names = _names(listings)
    remedy = f"Choose one, as in {path}:{names[0]}" if path else "Give one alone"
    count = "two" if len(names) == 2 else len(names)
    raise InputError(f"Found {count} tables ({_some(names)}). {remedy}, or write a single list in brackets.")


def _is_source(path: str) -> bool:
    return path == "-" or os.path.exists(path)


def _table_or_none(listing: Listing) -> Table | None:
    try:
        return to_table(listing)
    except InputError:
        return None


def _names(listings: list[Listing]) -> list[str]:
    """What each listing is chosen by: its name if all have a plain one of their own, or else its number."""
    names = [listing.name for listing in listings]
    if len(set(names)) == len(names) and all(re.fullmatch(r"[^\W\d][\w.-]*", name) for name in names):
        return names
    return [str(number) for number in range(1, len(names) + 1)]


def _chosen(listings: list[Listing], choice: str) -> list[Listing]:
    chosen = [each for number, each in enumerate(listings, 1) if choice in (each.name, str(number))]
    if listings and not chosen:
        raise InputError(f"No table is called {choice!r}. Choose from {_some(_names(listings))}.")
    return [replace(each, part_of=None) for each in chosen]


def _some(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:7], "..."])
