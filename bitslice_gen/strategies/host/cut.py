"""Cuts a cipher into passes. Each reads the state from memory, and leaves what it changes in a fresh buffer.

Three buffers take turns. So a word that a pass leaves alone, as half of them in a Feistel round, is not
copied: the next pass still finds it in the buffer before.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from bitslice_gen.layers.ir import Linear, Multiply, Substitute
from bitslice_gen.strategies.host.circuits import networks
from bitslice_gen.strategies.host.steps import Add, Step, busy_limbs, title
from bitslice_gen.support.gf2 import combine

PIECE_BITS = 32
"""Round keys are spread into masks in pieces of this many bits."""

_USUAL_SBOX_GATES = 13
_LONG_PASS_GATES = 400

_Values = tuple[int, ...]
"""A number for each bit of the state. Bits with the same one are equal, whatever the key and the data."""


class Place(NamedTuple):
    age: int
    """0 in the buffer of the pass before, and 1 in that of the pass before that."""
    word: int


@dataclass(frozen=True)
class Flip:
    """An addition as a pass's code has it: NOTs, and masks for the bits that differ from call to call."""

    fixed: int
    varying: int

    @property
    def pieces(self) -> tuple[int, ...]:
        return busy_limbs(self.varying, PIECE_BITS)


@dataclass(frozen=True)
class Pass:
    source: tuple[Place, ...]
    steps: tuple[Linear | Substitute | Multiply | Flip, ...]
    stored: tuple[int, ...]
    """The bits that it stores, each in the word of that number."""

    @property
    def title(self) -> str:
        return title(Add(0, 0, 0) if isinstance(step, Flip) else step for step in self.steps)

    @property
    def is_keyed(self) -> bool:
        return any(isinstance(step, Flip) and step.varying for step in self.steps)

    @property
    def looks_back(self) -> bool:
        return any(place.age for place in self.source)


@dataclass(frozen=True)
class Piece:
    """Bits from `start` of an addition. Those in `varying` are read as masks."""

    add: Add
    start: int
    varying: int


@dataclass(frozen=True)
class Visit:
    """One call of a pass, with the pieces of round keys that it reads, in order."""

    code: Pass
    pieces: tuple[Piece, ...]


class _Span(NamedTuple):
    source: tuple[Place, ...]
    steps: Sequence[Step]
    stored: tuple[int, ...]

    @property
    def shape(self) -> Hashable:
        return self.source, tuple(map(_shape, self.steps)), self.stored


def cut(steps: Sequence[Step], width: int, gates: int) -> list[Visit]:
    """Passes of at least that many gates.

    What precedes the first round is a pass of its own, so that round shares the others' code. The smaller
    code gains more, in the cache of decoded instructions, than the trip through memory loses.
    """
    values = _trace(steps, width)
    places = list(_cuts(steps, values))
    ends = places[:1] or [0]
    for place in places[1:]:
        if sum(map(_gates, steps[ends[-1] : place])) >= gates:
            ends.append(place)
    return list(_visits(list(_spans(steps, values, [0, *filter(None, ends), len(steps)]))))


def _shape(step: Step) -> Hashable:
    return (step.key_mask, step.limbs) if isinstance(step, Add) else step


def _trace(steps: Sequence[Step], width: int) -> list[_Values]:
    """The values before each step, and after the last. Like additions count as changing the same bits."""
    changed: dict[Hashable, int] = defaultdict(int)
    for step in steps:
        if isinstance(step, Add):
            changed[_shape(step)] |= step.key_mask | step.constant

    numbers: dict[Hashable, int] = {("input", bit): bit for bit in range(width)}
    trace = [tuple(range(width))]
    for position, step in enumerate(steps):
        trace.append(
            tuple(
                result if isinstance(result, int) else numbers.setdefault((position, result), len(numbers))
                for result in _results(step, trace[-1], changed)
            )
        )
    return trace


def _results(step: Step, values: _Values, changed: Mapping[Hashable, int]) -> Iterable[int | tuple[int]]:
    """For each bit its old value, or else a label in a tuple that tells the step's new values apart."""
    match step:
        case Linear(matrix):
            firsts = [1 << values.index(value) for value in values]
            sums = (combine(row, firsts) for row in matrix.rows)
            return (values[each.bit_length() - 1] if each.bit_count() == 1 else (each,) for each in sums)
        case Substitute():
            return (*((bit,) for bit in range(step.width)), *values[step.width :])
        case Multiply(count):
            return (*((bit,) for bit in range(count)), *values[2 * count :])
    return ((bit,) if changed[_shape(step)] >> bit & 1 else value for bit, value in enumerate(values))


def _cuts(steps: Sequence[Step], values: Sequence[_Values]) -> Iterator[int]:
    """Before each nonlinear layer, the last place where the state is narrowest.

    There is none in the midst of a Feistel function, unless that is very long.
    """
    widths = [len(set(each)) for each in values]
    start = last = 0
    for end, step in enumerate(steps):
        if isinstance(step, Substitute | Multiply):
            place = min(range(end, start - 1, -1), key=widths.__getitem__)
            if widths[place] <= widths[0] or sum(map(_gates, steps[last:place])) > _LONG_PASS_GATES:
                yield (last := place)
            start = end + 1


def _gates(step: Step) -> int:
    """Roughly, and without regard to constants, so that like rounds are cut alike."""
    match step:
        case Linear(matrix):
            return sum(len(network.circuit.gates) for network in networks(matrix))
        case Substitute(tables):
            return _USUAL_SBOX_GATES * len(tables)
        case Multiply(count):
            return count
    return step.key_mask.bit_count()


def _spans(steps: Sequence[Step], values: Sequence[_Values], ends: Sequence[int]) -> Iterator[_Span]:
    places = {value: Place(0, value) for value in values[0]}
    for start, end in pairwise(ends):
        is_last = end == len(steps)
        if not is_last and places.keys() >= set(values[end]):
            continue  # It only moves bits, and the next pass can as well read them where they are.
        source = tuple(places[value] for value in values[start])
        places = {value: Place(1, word) for value, (age, word) in places.items() if not age}
        stored = []
        for bit, value in enumerate(values[end]):
            if value not in places or is_last:
                places[value] = Place(0, bit)
                stored.append(bit)
        yield _Span(source, steps[start:end], tuple(stored))


def _visits(spans: Sequence[_Span]) -> Iterator[Visit]:
    """Spans that differ only in what they add share a pass."""
    alike = defaultdict(list)
    for span in spans:
        alike[span.shape].append(span.steps)
    for span in spans:
        code: list[Linear | Substitute | Multiply | Flip] = []
        pieces: list[Piece] = []
        for step, others in zip(span.steps, zip(*alike[span.shape])):
            if not isinstance(step, Add):
                code.append(step)
                continue
            varying = reduce(int.__or__, (other.constant ^ step.constant for other in others), step.key_mask)
            code.append(flip := Flip(step.constant & ~varying, varying))
            pieces += [Piece(step, PIECE_BITS * index, varying) for index in flip.pieces]
        yield Visit(Pass(span.source, tuple(code), span.stored), tuple(pieces))
