"""Reads the list that a survey works through: one table a line, or one for each item of a JSON file."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from bitslice_gen.errors import InputError
from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.reader import only_table
from bitslice_gen.sbox.reader.grids import delimiter_of
from bitslice_gen.sbox.reader.layout import Listing, find_listings
from bitslice_gen.sbox.reader.numerals import is_numeral, values
from bitslice_gen.sbox.reader.tokens import TokenKind, tokenize
from bitslice_gen.sbox.tables import SIZES, Table

MAX_BYTES = 32 << 20
MAX_LINE = 4096

# Headings of columns, and keys of JSON objects. The earlier one wins.
_TABLE_HEADINGS = ("table", "lut", "hex", "values", "sbox")
_NAME_HEADINGS = ("name", "label", "id", "cipher", "sbox")
_JSON_START = re.compile(r"""\s*(?=[\[{]\s*[\[{"'])""")
_PUNCTUATION = " \t\u00a0,;|:=\"'`&"


@dataclass(frozen=True)
class Listed:
    line: int
    name: str
    table: Table


@dataclass(frozen=True)
class BadLine:
    line: int
    cause: str


@dataclass(frozen=True)
class _Header:
    delimiter: str
    width: int
    name: int | None
    table: int
    """The column where the table begins. It takes up all the cells that the others leave."""


def read_candidates(text: str) -> Iterator[Listed | BadLine]:
    """In order. The items of a JSON file are numbered as lines are, from 1."""
    items = _json_items(text)
    # A list of lines may begin like JSON. So JSON that is broken, or has comments, shows in many bad lines.
    if items is None and _JSON_START.match(bare := re.sub(r"(?m)^[ \t]*(//|#|```).*", "", text)):
        broken, uncommented = _broken_json(bare), _json_items(bare)
        kinds = Counter(map(type, _from_lines(text) if broken or uncommented else []))
        if kinds[BadLine] >= kinds[Listed]:
            if broken:
                place = f"line {broken.lineno}, column {broken.colno}"
                raise InputError(f"The JSON is broken at {place}: {_fault(broken)}")
            items = uncommented
    if items is None:
        return _from_lines(text)
    return filter(None, (_attempt(number, *_from_json(*item)) for number, item in enumerate(items, 1)))


def _from_lines(text: str) -> Iterator[Listed | BadLine]:
    header, has_begun = None, False
    for number, match in enumerate(re.finditer(r"(?m)^.*$", text), 1):
        line = match[0].replace("\ufeff", "")
        if len(line) > MAX_LINE:
            yield BadLine(number, f"The line is longer than {MAX_LINE} characters. Give one table a line.")
        elif (found := _header(line)) and (not has_begun or found.name is not None or found == header):
            header = found
        elif record := _attempt(number, *_fields(line, header)):
            if not (header or has_begun) and _may_be_heading(line):
                record = BadLine(
                    number, "It may head the columns. If it is the identity, put it in brackets."
                )
            if isinstance(record, BadLine) and (broken := _broken_json(line.rstrip(", "))):
                record = BadLine(number, f"Its JSON is broken at column {broken.colno}: {_fault(broken)}")
            has_begun |= isinstance(record, Listed)
            yield record


def _attempt(line: int, name: str | None, text: str) -> Listed | BadLine | None:
    """Nothing for a comment or a blank. If the name is None, it is what stands beside the table."""
    tokens = tokenize(text)
    telling = TokenKind.ENTRY, TokenKind.DIGITS, TokenKind.WORD
    if not name and not any(token.kind in telling for token in tokens):
        return None
    if entry := catalogue.entries().get(text.strip(_PUNCTUATION).lower()):
        return Listed(line, name or entry.name, entry.table)
    listings = find_listings(tokens)
    try:
        table = only_table(listings)
    except InputError as error:
        return BadLine(line, str(error))
    return Listed(line, _name_beside(listings[0], text) if name is None else name, table)


def _name_beside(listing: Listing, line: str) -> str:
    """The text before the table as it was typed, or else the text after it."""
    pieces = listing.digits.split() or listing.entries
    table = re.search(r"[\[({]*\s*" + r"\W+".join(map(re.escape, pieces)) + r"[\])}]*", line)
    if not table or (listing.name and re.search(r"\w\W*=\W*$", line[: table.start()])):
        return listing.name
    before = line[: table.start()].strip(_PUNCTUATION).removeprefix("- ")
    return before if re.search(r"\w", before) else line[table.end() :].strip(_PUNCTUATION + "#/\\-")


def _fields(line: str, header: _Header | None) -> tuple[str | None, str]:
    """The name, if the line has a place for one, and the text that holds the table."""
    if line.lstrip().startswith('{"'):
        with suppress(ValueError, RecursionError):
            return _from_json("", json.loads(line.rstrip(", ")))
    if not header or header.width == 1 or line.lstrip().startswith("#"):
        return None, line
    cells = _cells(line, header.delimiter)
    # A list that is not quoted spills into further cells, and pushes the later columns along.
    end = header.table + 1 + max(len(cells) - header.width, 0)
    cells[header.table : end] = [" ".join(cells[header.table : end])]
    name = cells[header.name] if header.name is not None and header.name < len(cells) else ""
    if header.table >= len(cells) or not cells[header.table].strip():
        return name or None, "" if name else line
    return name if re.search(r"[^\s:-]", name) else "", cells[header.table]


def _header(line: str) -> _Header | None:
    delimiter = delimiter_of(line)
    cells = _cells(line, delimiter)
    headings = [_heading(cell) for cell in cells]
    if cells and headings[0] in ("", "x", *_NAME_HEADINGS) and _are_inputs(cells[1:]):
        return _Header(delimiter, width=2, name=0, table=1)
    table = next((headings.index(each) for each in _TABLE_HEADINGS if each in headings), None)
    if table is None or find_listings(tokenize(line)):
        return None
    names = (headings.index(each) for each in _NAME_HEADINGS if each in headings)
    return _Header(delimiter, len(headings), next((at for at in names if at != table), None), table)


def _may_be_heading(line: str) -> bool:
    """Whether it is the inputs in cells, after a word that is no known heading, such as `Design`."""
    cells = _cells(line, delimiter_of(line))
    return _are_inputs(cells[1:]) and not cells[1].startswith(tuple("[({"))


def _are_inputs(cells: list[str]) -> bool:
    """Whether a column is headed for each input, as in `0 1 2 ...` or `S[0] S[1] ...`."""
    tokens = tokenize(" ".join(cell.lstrip("SsXxYy_") for cell in cells))
    entries = (token.text for token in tokens if token.kind is TokenKind.ENTRY)
    inputs = values(list(filter(is_numeral, entries)))
    return len(inputs) in SIZES and inputs == list(range(len(inputs)))


def _heading(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _json_items(text: str) -> list[tuple[str, object]] | None:
    """The items of a JSON list of tables, or of an object of them by name."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(document, list) and not all(isinstance(item, int | float) for item in document):
        return [("", item) for item in document]
    if isinstance(document, dict) and not any(_heading(key) in _TABLE_HEADINGS for key in document):
        return list(document.items())
    return [("", document)] if isinstance(document, list | dict) else None


def _broken_json(text: str) -> json.JSONDecodeError | None:
    """The fault in a text that begins like JSON. More text after a whole value is none."""
    if start := _JSON_START.match(text):
        try:
            json.JSONDecoder().raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            return error if isinstance(error, json.JSONDecodeError) else None
    return None


def _fault(error: json.JSONDecodeError) -> str:
    if re.search(r",\s*[\]}]$", error.doc[: error.pos + 1]):
        return "a comma stands before the closing bracket. Delete it."
    return f"{error.msg.lower().removesuffix(' at')}. Correct it."


def _from_json(name: str, item: object) -> tuple[str, str]:
    if isinstance(item, dict):
        fields = {_heading(key): value for key, value in item.items()}
        item = next((fields.pop(key) for key in _TABLE_HEADINGS if key in fields), item)
        name = next((str(fields[key]) for key in _NAME_HEADINGS if fields.get(key) is not None), name)
    return name, item if isinstance(item, str) and item else json.dumps(item)[:MAX_LINE]
