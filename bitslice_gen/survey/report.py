"""Prints a ranking as a table, CSV or JSON, a line at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple

from rich.cells import cell_len

from bitslice_gen.sbox.printing import show
from bitslice_gen.sbox.proof.bounds import counting_bound, in_units_of
from bitslice_gen.sbox.result import Result
from bitslice_gen.sbox.tables import to_hex
from bitslice_gen.support.text import aligned, csv_line, printable
from bitslice_gen.survey.ranking import Ranked

# The columns of CSV, each with its shorter title in the table.
_TITLES = {
    "rank": "rank",
    "line": "line",
    "name": "name",
    "table": "table",
    "cost": "cost",
    "differential_uniformity": "uniformity",
    "linearity": "linearity",
    "degree": "degree",
    "fixed_points": "fixed",
}
_TEXTS = ("name", "table")


def table_lines(rows: Callable[[], Iterable[Ranked]]) -> Iterator[str]:
    """Goes through the rows twice, first for the widths, so as not to hold them."""

    def lines() -> Iterator[list[str]]:
        yield list(_TITLES.values())
        yield from ([printable(str(value)) for value in _fields(row)] for row in rows())

    widths = [0] * len(_TITLES)
    for cells in lines():
        widths = list(map(max, widths, map(cell_len, cells)))
    return (aligned(cells, widths, (key not in _TEXTS for key in _TITLES)) for cells in lines())


def csv_lines(rows: Callable[[], Iterable[Ranked]]) -> Iterator[str]:
    yield csv_line(_TITLES)
    yield from (csv_line(_fields(row)) for row in rows())


def json_lines(rows: Callable[[], Iterable[Ranked]]) -> Iterator[str]:
    line = "["
    for row in rows():
        yield line if line == "[" else f"{line},"
        line = f"  {json.dumps(_document(row))}"
    yield from (line, "]")


FORMATS = {"table": table_lines, "csv": csv_lines, "json": json_lines}


def _document(row: Ranked) -> dict[str, object]:
    """The row's place, and what `bsgen sbox --json` says of its table."""
    table, goal = row.candidate.table, row.goal
    result = Result(table, goal, row.solution, in_units_of(table, goal, counting_bound(table, goal)))
    place = {"rank": row.rank, "line": row.candidate.line, "name": row.candidate.name}
    return {**place, **json.loads(show(result, "json", None, {}))}


def _fields(row: Ranked) -> list[object]:
    """In the order of `_TITLES`."""
    listed = row.candidate
    return [row.rank, listed.line, listed.name, to_hex(listed.table), row.cost, *astuple(row.properties)]
