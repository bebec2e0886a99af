"""Tables that are laid out in cells: the numbers around a grid, and a cell that was left empty.

   0  1 ..  f       The line of column numbers is no part of this table,
0 63 7c .. 76       and nor is the first number of each row.
1 ca 82 .. c0
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby
from statistics import median_low

from bitslice_gen.errors import InputError
from bitslice_gen.sbox.reader.numerals import counts, is_numeral, numbers
from bitslice_gen.sbox.reader.tokens import FEWEST, Token, TokenKind, spell
from bitslice_gen.sbox.tables import is_permutation

_DELIMITERS = ",;\t|"


def without_margins(tokens: list[Token]) -> list[Token]:
    """Takes the row and column numbers off each grid, as standards print them and data frames save them."""
    lines = [list(line) for _, line in groupby(tokens, lambda token: token.line)]
    filled = [(at, row) for at, line in enumerate(lines) if (row := _row(line))]
    texts = [[token.text for token in row] for _, row in filled]
    for top in range(len(filled)):
        rows = _numbered_rows(texts, top)
        heading = texts[top - 1] if top and counts(numbers(texts[top - 1])) else []
        if not rows or (margin := _margin(heading, rows)) is None:
            continue
        first, end = filled[top - bool(heading)][0], filled[top + len(rows) - 1][0] + 1
        # Few columns are a grid only if they are bare: "Table 1" is a title, and `s[0] = 12` a mapping.
        if len(rows[0]) > 4 or all(re.fullmatch("[nsl]*", spell(line)) for line in lines[first:end]):
            lines[first:end] = [[]] * (end - first)
            for at, row in filled[top : top + len(rows)]:
                lines[at] = [*row[margin:], replace(row[0], kind=TokenKind.NEWLINE)]
            texts[top : top + len(rows)] = [[]] * len(rows)
    return [token for line in lines for token in line]


def _row(line: list[Token]) -> list[Token]:
    """From a line's first entry to its last. A word between them is a misprint, and `3x` numbers a row."""
    row = [token for token in line if token.kind in (TokenKind.ENTRY, TokenKind.WORD)]
    if row and re.fullmatch(r"[\da-fA-F][xX_]", row[0].text):
        row[0] = Token(TokenKind.ENTRY, row[0].text[0], row[0].line)
    span = re.search("n(.*n)?", spell(row))
    return [replace(token, kind=TokenKind.ENTRY) for token in row[slice(*span.span())]] if span else []


def _numbered_rows(texts: list[list[str]], top: int) -> list[list[str]]:
    """The rows from `top` that begin with their number, or with the input of their first entry."""
    rows: list[list[str]] = []
    start, width = int(texts[top][:1] == ["1"]), len(texts[top]) - 1
    while width and top + len(rows) < len(texts) and (row := texts[top + len(rows)]):
        # Beside a 9 a bare numeral is decimal, and beside an f it is hex.
        readings = {*numbers([row[0], "9"])[:1], *numbers([row[0], "f"])[:1]}
        if not readings & {start + len(rows), width * len(rows)}:
            break
        rows.append(row)
    return rows


def _margin(heading: list[str], rows: list[list[str]]) -> int | None:
    """How many cells begin each row and are no entries, if these rows make a grid."""
    width, body = len(rows[0]) - 1, numbers([text for row in rows for text in row[1:]])
    if heading and len(heading) == width:
        # In a single row, the extra cell may as well be a stray entry.
        return 1 if len(rows) > 1 or (width > FEWEST and is_permutation(tuple(body))) else None
    if len(heading) == len(rows[0]) and heading[0] == rows[0][0] and len(rows) > FEWEST:
        return 0
    # Without a heading, it shows in entries that are too large for each row or column to be a table.
    is_one_table = len(rows) > 1 and median_low(body or [0]) >= max(width, len(rows))
    return 1 if not heading and width in (8, 16, 32) and is_one_table else None


def delimiter_of(text: str) -> str:
    return max(_DELIMITERS, key=text.count)


def refuse_empty_cell(text: str) -> None:
    """Names the first that is between two entries, in a column of them, or under a column's number."""
    delimiter = delimiter_of(text)
    rows = [[cell.strip(' "') for cell in line.split(delimiter)] for line in text.split("\n")]
    heights = Counter(at for row in rows for at, cell in enumerate(row) if is_numeral(cell))
    columns = {at for at, height in heights.items() if height >= FEWEST}
    for line, row in enumerate(rows, 1):
        entries = [at for at, cell in enumerate(row) if is_numeral(cell)]
        if not row[0] and counts(numbers([row[at] for at in entries])) and (line == 1 or len(entries) > 1):
            columns.update(entries)  # This is a heading, and its corner may be empty.
            continue
        for at, cell in enumerate(row if entries else []):
            if not cell and (entries[0] < at < entries[-1] or at in columns):
                raise InputError(f"Line {line} has an empty cell in column {at + 1}. Fill it in.")
