"""Steps on bytes in memory, and the steps that carry out each layer.

A vector lies in memory as the user's blocks do, with its most significant byte first. Bits in memory are
numbered from the highest of the first byte.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import reduce
from itertools import groupby, pairwise
from operator import or_
from typing import NamedTuple

from bitslice_gen.layers.additions import Addition, merge_additions
from bitslice_gen.layers.ir import AddKey, Layer, Linear, Substitute, Yield, widths_along
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.tiny.simplify import UNCHANGED
from bitslice_gen.support.gf2 import Matrix, ones

KEEP, REPLACE = 0xFF, 0x00
"""Steps that write AND the old bytes with one of these, and XOR the new ones in."""
_ZERO = (7, 7)
"""The sum of a bit and itself."""
_MOST_POKES = 4
"""A constant with more bytes than this is added in a loop."""


class Base(Enum):
    """The pointers that a kernel has."""

    SCRATCH = auto()
    BLOCK = auto()
    CONTEXT = auto()


@dataclass(frozen=True)
class Place:
    base: Base
    offset: int = 0

    def __add__(self, distance: int) -> "Place":
        return Place(self.base, self.offset + distance)


@dataclass(frozen=True)
class Combine:
    target: Place
    source: Place
    count: int
    keep: int


@dataclass(frozen=True)
class Constant:
    """Like `Combine`, from the event's values."""

    target: Place
    count: int
    keep: int


@dataclass(frozen=True)
class Poke:
    """XORs one byte with the event's value."""

    target: Place


class Progression(NamedTuple):
    """The next bit is `stride` lower, with `modulus` added if that is below zero."""

    start: int
    stride: int
    modulus: int


@dataclass(frozen=True)
class Gather:
    """Like `Combine`, with each bit a sum of the source's. The target may be the source."""

    target: Place
    source: Place
    count: int
    keep: int
    sums: tuple[tuple[int, ...], ...]
    """From the target's last bit to its first."""
    progression: Progression | None = field(compare=False)

    @property
    def stays_in_place(self) -> bool:
        """Whether it reads only the bytes that it replaces."""
        inside = all(bit < 8 * self.count for terms in self.sums for bit in terms)
        return self.target == self.source and self.keep == REPLACE and inside


@dataclass(frozen=True)
class Lookup:
    target: Place
    count: int
    table: Table
    nibbles: int
    """The mask of those that change in each byte."""


@dataclass(frozen=True)
class Seek:
    """Moves the pointer into the context, by `distance` or else by the event's low and high byte."""

    distance: int | None


@dataclass(frozen=True)
class Rerun:
    """Runs the key schedule from its start, until it has passed as many `Stop`s as the event's value."""


@dataclass(frozen=True)
class Stop:
    pass


Step = Combine | Constant | Poke | Gather | Lookup | Seek | Rerun | Stop


class Event(NamedTuple):
    title: str
    step: Step
    values: tuple[int, ...] = ()
    """What may differ between the turns of a loop."""


class Handover(NamedTuple):
    """Where rounds and key schedule meet, with the bytes that the layer's own vector has there."""

    layer: AddKey | Yield
    size: int


def bytes_of(bits: int) -> int:
    return -(-bits // 8)


def span(mask: int) -> range:
    """The bytes from the lowest set bit to the highest, numbered from the least significant."""
    return range(next(ones(mask), 0) // 8, bytes_of(mask.bit_length()))


def lowered(layers: Sequence[Layer], width: int, at: Place) -> Iterator[Event | Handover]:
    """The steps for simplified layers, on a vector of `width` bits to begin with."""
    real: list[Layer] = []
    constants = [0]  # Before each real layer, and after the last.
    for layer in merge_additions(layers):
        match layer:
            case Addition(None, constant):
                constants[-1] = constant
            case Addition(int(key), constant):
                real.append(AddKey(key))
                constants.append(constant)
            case Linear() | Substitute() | Yield():
                real.append(layer)
                constants.append(0)
    widths = widths_along(real, width)
    kinds = [type(layer) if isinstance(layer, AddKey) else layer for layer in real]
    sites = list(zip(pairwise([None, *kinds, None]), widths))

    added = _alike(sites, constants)
    for i, size in enumerate(map(bytes_of, widths)):
        yield from _add(at, size, constants[i], added[i])
        match real[i] if i < len(real) else None:
            case Linear(matrix, title):
                count = bytes_of(len(matrix.rows))
                yield Event(title or "Linear layer", applying(matrix, range(count), at, at, REPLACE))
            case Substitute(tables, title):
                yield from (Event(title, step) for step in _lookups(tables, at, size))
            case AddKey() | Yield() as handed:
                yield Handover(handed, size)


def applying(matrix: Matrix, wanted: range, target: Place, source: Place, keep: int) -> Combine | Gather:
    """Writes some bytes of a matrix's result."""
    rows = (matrix.rows + (0,) * 7)[8 * wanted.start : 8 * wanted.stop]
    bits = 8 * bytes_of(matrix.columns)
    sums = tuple(tuple(bits - 1 - bit for bit in ones(row)) or _ZERO for row in rows)
    progression = _progression(sums, bits)
    if progression and progression.stride == 1 and target != source:
        first = progression.start + 1 - len(sums)
        if first >= 0 and first % 8 == 0:
            return Combine(target, source + first // 8, len(wanted), keep)
    return Gather(target, source, len(wanted), keep, sums, progression)


def _progression(sums: Sequence[Sequence[int]], bits: int) -> Progression | None:
    """Rotations are progressions modulo the width, and transpositions modulo one less."""
    if any(len(terms) != 1 for terms in sums) or bits > 256:
        return None
    chosen = [terms[0] for terms in sums]
    for modulus in (bits, bits - 1):
        stride = (chosen[0] - chosen[1]) % modulus
        if all(b == a - stride + modulus * (a < stride) for a, b in pairwise(chosen)):
            return Progression(chosen[0], stride, modulus % 256)
    return None


def _alike(sites: Sequence[object], values: Sequence[int]) -> list[list[int]]:
    """The bytes to touch for each value. Inside a loop, all turns must touch the same."""
    members = defaultdict(list)
    for site, value in zip(sites, values):
        members[site].append(value)
    usual = {site: reduce(or_, each[1:-1], 0) for site, each in members.items()}
    return [sorted({bit // 8 for bit in ones(value | usual[site])}) for site, value in zip(sites, values)]


def _add(at: Place, size: int, value: int, touched: Sequence[int]) -> Iterator[Event]:
    data = tuple(value.to_bytes(size))
    places = [size - 1 - byte for byte in reversed(touched)]
    if len(places) <= _MOST_POKES:
        yield from (Event("Add constant", Poke(at + i), (data[i],)) for i in places)
    else:
        data = data[places[0] : places[-1] + 1]
        yield Event("Add constant", Constant(at + places[0], len(data), KEEP), data)


def _lookups(tables: Sequence[Table], at: Place, size: int) -> Iterator[Lookup]:
    padded = [*tables, *[UNCHANGED] * (2 * size - len(tables))][::-1]
    for (high, low), run in groupby(zip(padded[::2], padded[1::2])):
        count = len(list(run))
        masks = {high: 0xFF} if high == low else {high: 0xF0, low: 0x0F}
        yield from (Lookup(at, count, table, mask) for table, mask in masks.items() if table != UNCHANGED)
        at += count
