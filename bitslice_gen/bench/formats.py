"""Prints tables for a terminal, Markdown, LaTeX and CSV. Whatever a cell holds, it stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len

from bitslice_gen.bench.rows import MEASURED
from bitslice_gen.support.text import aligned, csv_line, printable

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # At the start of a row, these would be read as part of the \\ before it.
    | {char: "{" + char + "}" for char in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


SheetCell = str | int | float | None
Record = dict[str, SheetCell]


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Mapping[str, str]
    """By key, the columns that a reader sees. CSV has every key of the records."""
    records: Sequence[Record]
    notes: Sequence[str] = ()
    places: Mapping[str, int] = field(default_factory=dict)
    """The decimals of those columns that do not have one."""


class _Grid(NamedTuple):
    heading: list[str]
    body: list[list[str]]
    numeric: list[bool]


def show(tables: Sequence[Sheet], form: str) -> str:
    """For CSV, the tables must all have the same keys."""
    return _csv(tables) if form == "csv" else "\n".join(map(_FORMS[form], tables))


def _grid(table: Sheet, escape: Callable[[str], str], bold: str = "{}") -> _Grid:
    """Leaves out the empty columns, and stresses the word that marks a row as measured."""
    keys = [key for key in table.headings if any(record[key] not in (None, "") for record in table.records)]

    def text(key: str, cell: SheetCell) -> str:
        if isinstance(cell, str):
            return (bold if (key, cell) == ("source", MEASURED) else "{}").format(escape(printable(cell)))
        places = table.places.get(key, 1) if isinstance(cell, float) else 0
        return "" if cell is None else f"{cell:,.{places}f}"

    return _Grid(
        [escape(table.headings[key]) for key in keys],
        [[text(key, record[key]) for key in keys] for record in table.records],
        [not any(isinstance(record[key], str) for record in table.records) for key in keys],
    )


def _terminal(table: Sheet) -> str:
    heading, body, numeric = _grid(table, str)
    widths = [max(map(cell_len, column)) for column in zip(heading, *body)]
    rule = ["-" * width for width in widths]
    grid = (f"  {aligned(cells, widths, numeric)}".rstrip() for cells in [heading, rule, *body])
    notes = ["", *(f"  {printable(note)}" for note in table.notes)] if table.notes else []
    return "\n".join([printable(table.title), "", *grid, *notes, ""])


def _markdown(table: Sheet) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))

    heading, body, numeric = _grid(table, escape, "**{}**")
    rule = ["--:" if right else "---" for right in numeric]
    grid = (f"| {' | '.join(cells)} |" for cells in [heading, rule, *body])
    notes = ["", *(f"- {escape(note)}" for note in table.notes)] if table.notes else []
    return "\n".join([f"**{escape(table.title)}**", "", *grid, *notes, ""])


def _latex(table: Sheet) -> str:
    def escape(text: str) -> str:
        return printable(text).translate(_LATEX)

    heading, body, numeric = _grid(table, escape, r"\textbf{{{}}}")
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{escape(table.title)}}}",
        rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}",
        r"\toprule",
        " & ".join(heading) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\smallskip\raggedright",
        *(escape(note) + r"\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _csv(tables: Sequence[Sheet]) -> str:
    records = [record for table in tables for record in table.records]
    keys = [key for key in (records[0] if records else ()) if not key.startswith("_")]
    lines = [csv_line(keys), *(csv_line(record[key] for key in keys) for record in records)]
    return "\n".join([*lines, ""]) if records else ""


_FORMS = {"text": _terminal, "markdown": _markdown, "latex": _latex}
