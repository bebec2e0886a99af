"""Prints a ranking as a table, CSV or JSON, a line at a time."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from rich.cells import cell_len

from bitslice_gen.sbox.printing import show
from bitslice_gen.sbox.proof.bounds import counting_bound, in_units_of
from bitslice_gen.sbox.result import Result
from bitslice_gen.sbox.tables import to_hex
from bitslice_gen.support.text import csv_text, printable
from bitslice_gen.survey.ranking import Row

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


def table_lines(rows: Callable[[], Iterable[Row]]) -> Iterator[str]:
    """Goes through the rows twice, first for the widths, so as not to hold them."""

    def cells() -> Iterator[dict[str, str]]:
        yield _TITLES
        for row in rows():
            yield {key: printable(str(value)) for key, value in _fields(row).items()}

    widths = dict.fromkeys(_TITLES, 0)
    for line in cells():
        widths = {key: max(widths[key], cell_len(text)) for key, text in line.items()}
    for line in cells():
        padded = ((key, text, " " * (widths[key] - cell_len(text))) for key, text in line.items())
        yield "  ".join(text + gap if key in _TEXTS else gap + text for key, text, gap in padded)


def csv_lines(rows: Callable[[], Iterable[Row]]) -> Iterator[str]:
    yield ",".join(_TITLES)
    for row in rows():
        fields = _fields(row) | {"name": csv_text(row.candidate.name)}
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(fields.values())
        yield line.getvalue()


def json_lines(rows: Callable[[], Iterable[Row]]) -> Iterator[str]:
    line = "["
    for row in rows():
        yield line if line == "[" else f"{line},"
        line = f"  {json.dumps(_document(row))}"
    yield from (line, "]")


FORMATS = {"table": table_lines, "csv": csv_lines, "json": json_lines}


def _document(row: Row) -> dict[str, object]:
    """The row's place, and what `bsgen sbox --json` says of its table."""
    table, goal = row.candidate.table, row.goal
    result = Result(table, goal, row.solution, in_units_of(table, goal, counting_bound(table, goal)))
    place = {"rank": row.rank, "line": row.candidate.line, "name": row.candidate.name}
    return {**place, **json.loads(show(result, "json", None, {}))}


def _fields(row: Row) -> dict[str, object]:
    return {
        "rank": row.rank,
        "line": row.candidate.line,
        "name": row.candidate.name,
        "table": to_hex(row.candidate.table),
        "cost": row.cost,
        **asdict(row.properties),
    }
