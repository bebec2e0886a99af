"""Lines of tables, for a terminal and for a spreadsheet. A name that comes from a user stays plain text."""

import csv
import io
from collections.abc import Iterable

from rich.cells import cell_len


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def aligned(cells: Iterable[str], widths: Iterable[int], to_the_right: Iterable[bool]) -> str:
    padded = ((cell, " " * (width - cell_len(cell))) for cell, width in zip(cells, widths))
    return "  ".join(gap + cell if right else cell + gap for (cell, gap), right in zip(padded, to_the_right))


def csv_line(cells: Iterable[object]) -> str:
    writer = csv.writer(line := io.StringIO(), lineterminator="")
    writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell such as =A1 as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + printable(text) if is_formula else printable(text)
