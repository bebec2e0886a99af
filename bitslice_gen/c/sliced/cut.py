"""Cuts a cipher into passes. Each reads the state from one buffer and leaves it in the other."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from bitslice_gen.c.circuits import networks
from bitslice_gen.c.steps import Add, Step, busy_limbs
from bitslice_gen.gf2 import combine
from bitslice_gen.layers.ir import Linear, Multiply, Substitute

PIECE_BITS = 32
"""Round keys are spread into masks in pieces of this many bits."""

_USUAL_SBOX_GATES = 13

Slots = tuple[int, ...]
"""For each bit of the state, its word in a buffer. Bits that are copies of each other share one."""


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
    source: Slots
    steps: tuple[Linear | Substitute | Multiply | Flip, ...]
    target: Slots

    @property
    def is_keyed(self) -> bool:
        return any(isinstance(step, Flip) and step.varying for step in self.steps)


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


def cut(steps: Sequence[Step], width: int, gates: int) -> list[Visit]:
    """Passes of at least that many gates, since longer ones keep more of the state in registers."""
    slots = [tuple(range(width))]
    for step in steps:
        slots.append(_after(step, slots[-1]))
    slots[-1] = tuple(range(width))
    ends = [0]
    for place in _cuts(steps, slots, gates):
        if len(ends) == 1 or sum(map(_gates, steps[ends[-1] : place])) >= gates:
            ends.append(place)
    ends.append(len(steps))
    return list(_visits([(slots[a], steps[a:b], slots[b]) for a, b in zip(ends, ends[1:])]))


def _cuts(steps: Sequence[Step], slots: Sequence[Slots], gates: int) -> Iterator[int]:
    """Before each nonlinear layer, the last place where the state is narrowest.

    There is none in the midst of a Feistel function, unless that is very long.
    """
    start = last = 0
    for end, step in enumerate(steps):
        if isinstance(step, Substitute | Multiply):
            place = min(range(end, start - 1, -1), key=lambda place: max(slots[place]))
            if max(slots[place]) < len(slots[0]) or sum(map(_gates, steps[last:place])) > max(gates, 400):
                yield (last := place)
            start = end + 1


def _after(step: Step, slots: Slots) -> Slots:
    labels: Iterable[Hashable]
    match step:
        case Linear(matrix):
            words = [1 << slot for slot in slots]
            labels = (combine(row, words) for row in matrix.rows)
        case Substitute():
            labels = (*range(-step.width, 0), *slots[step.width :])
        case Multiply(count):
            labels = (*range(-count, 0), *slots[2 * count :])
        case Add(_, key_mask, constant):
            labels = (
                bit if key_mask >> bit & 1 else (slot, constant >> bit & 1) for bit, slot in enumerate(slots)
            )
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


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


def _visits(spans: Sequence[tuple[Slots, Sequence[Step], Slots]]) -> Iterator[Visit]:
    """Spans that differ only in what they add share a pass."""

    def shape(source: Slots, steps: Sequence[Step], target: Slots) -> Hashable:
        return (
            source,
            tuple((each.key_mask, each.limbs) if isinstance(each, Add) else each for each in steps),
            target,
        )

    alike = defaultdict(list)
    for span in spans:
        alike[shape(*span)].append(span[1])
    for source, steps, target in spans:
        columns = zip(*alike[shape(source, steps, target)])
        code = Pass(source, (), target)
        pieces: list[Piece] = []
        for step, others in zip(steps, columns):
            if not isinstance(step, Add):
                code = replace(code, steps=(*code.steps, step))
                continue
            varying = reduce(int.__or__, (other.constant ^ step.constant for other in others), step.key_mask)
            flip = Flip(step.constant & ~varying, varying)
            code = replace(code, steps=(*code.steps, flip))
            pieces += [Piece(step, PIECE_BITS * index, varying) for index in flip.pieces]
        yield Visit(code, tuple(pieces))
