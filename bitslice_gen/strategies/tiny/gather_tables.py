"""The tables that say which bits to gather.

An entry is a bit's number, with `MORE` set if the sum has further terms.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

TableRows = tuple[tuple[int, ...], ...]
_Sums = tuple[tuple[int, ...], ...]

MORE = 0x80
_LONGEST = 255
"""A byte holds a run's length, and another its repeats."""
_LONGEST_PERIOD = 64
"""Of the repeats that are looked for. It is a guess, and only bounds the search."""
_UNPACKING_BYTES = 64
"""About what the code for `Encoding.PACKED` adds, with the registers that it makes the caller save."""


class Encoding(Enum):
    PLAIN = auto()
    LONG = auto()
    """Two bytes for each entry: the number of the byte, and of the bit within it."""
    PACKED = auto()
    """Each entry is relative to the one before. A run of them follows its repeats and its length."""


def best_encoding(tables: set[_Sums]) -> Encoding:
    if any(bit >= MORE for sums in tables for terms in sums for bit in terms):
        return Encoding.LONG
    plain, packed = (
        sum(len(row) for sums in tables for row in encoded(sums, each))
        for each in (Encoding.PLAIN, Encoding.PACKED)
    )
    return Encoding.PACKED if packed + _UNPACKING_BYTES < plain else Encoding.PLAIN


@lru_cache(maxsize=256)
def encoded(sums: _Sums, encoding: Encoding) -> TableRows:
    rows, previous = [], 0
    for start in range(0, len(sums), 8):
        row: list[int] = []
        for terms in sums[start : start + 8]:
            for i, bit in enumerate(terms, 1):
                more = MORE if i < len(terms) else 0
                match encoding:
                    case Encoding.PLAIN:
                        row.append(bit | more)
                    case Encoding.LONG:
                        row += (bit // 8, bit % 8 | more)
                    case Encoding.PACKED:
                        row.append((bit - previous) % MORE | more)
                previous = bit
        rows.append(tuple(row))
    return tuple(_packed(sum(rows, ())) if encoding is Encoding.PACKED else rows)


def _packed(entries: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The shortest division into runs, found from the end."""
    total = len(entries)
    sizes, choices = [0] * (total + 1), [(0, 0)] * total
    for at in reversed(range(total)):
        runs = [(1, length) for length in range(1, min(_LONGEST, total - at) + 1)]
        for length in range(1, _LONGEST_PERIOD + 1):
            run = entries[at : at + length]
            for repeats in range(2, min(_LONGEST, (total - at) // length) + 1):
                if entries[at + (repeats - 1) * length : at + repeats * length] != run:
                    break
                runs.append((repeats, length))
        sizes[at], choices[at] = min((2 + length + sizes[at + n * length], (n, length)) for n, length in runs)
    at = 0
    while at < total:
        repeats, length = choices[at]
        yield (repeats, length, *entries[at : at + length])
        at += repeats * length
