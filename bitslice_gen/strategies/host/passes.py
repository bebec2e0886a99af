"""A pass as circuits on words, in an order that keeps few words alive at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.ir import Linear, Multiply, Substitute
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.host.circuits import AND, Gates, networks
from bitslice_gen.strategies.host.cut import PIECE_BITS, Flip, Pass, Place
from bitslice_gen.support.gf2 import ones


@dataclass(frozen=True)
class Output:
    node: int
    bit: int


@dataclass(frozen=True)
class Wire:
    """A word, perhaps with masks and a NOT that are applied only where it is first read."""

    origin: Place | Output | None
    """None is zero."""
    inverted: bool = False
    masks: tuple[int, ...] = ()


class Node(NamedTuple):
    work: Gates | int
    """A circuit, or the word of the fresh buffer that gets the one input."""
    inputs: tuple[Wire, ...]


@dataclass(frozen=True)
class Ordered:
    nodes: Mapping[int, Node]
    gates: int
    pressure: int
    """The most computed words that are alive between two nodes."""


def order_pass(code: Pass, sboxes: Mapping[Table, Gates]) -> Ordered:
    nodes = _nodes(code, sboxes)
    reads = [[wire.origin for wire in node.inputs if isinstance(wire.origin, Output)] for node in nodes]
    order = list(_schedule(reads, range(len(nodes) - len(code.stored), len(nodes))))
    gates = sum(len(node.work.circuit.gates) for node in nodes if isinstance(node.work, Gates))
    gates += sum((step.fixed | step.varying).bit_count() for step in code.steps if isinstance(step, Flip))
    return Ordered({number: nodes[number] for number in order}, gates, _pressure(reads, order))


def _nodes(code: Pass, sboxes: Mapping[Table, Gates]) -> list[Node]:
    """In the order of the steps, with the stores last."""
    nodes: list[Node] = []

    def apply(gates: Gates, inputs: Sequence[Wire]) -> list[Wire]:
        nodes.append(Node(gates, tuple(inputs)))
        return [Wire(Output(len(nodes) - 1, bit)) for bit in range(len(gates.circuit.outputs))]

    wires, masks = list(map(Wire, code.source)), 0
    for step in code.steps:
        match step:
            case Linear(matrix):
                sums = {0: Wire(None)} | {1 << bit: wire for bit, wire in enumerate(wires)}
                for network in networks(matrix):
                    inputs = [wires[bit] for bit in network.inputs]
                    sums |= zip(network.rows, apply(Gates(network.circuit), inputs))
                wires = [sums[row] for row in matrix.rows]
            case Substitute(tables):
                for box, table in enumerate(tables):
                    nibble = slice(SBOX_BITS * box, SBOX_BITS * (box + 1))
                    wires[nibble] = apply(sboxes[table], wires[nibble])
            case Multiply(count):
                wires[: 2 * count] = [apply(AND, pair)[0] for pair in zip(wires[:count], wires[count:])]
            case Flip(fixed, varying):
                for bit in ones(fixed):
                    wires[bit] = replace(wires[bit], inverted=not wires[bit].inverted)
                for bit in ones(varying):
                    mask = masks + PIECE_BITS * step.pieces.index(bit // PIECE_BITS) + bit % PIECE_BITS
                    wires[bit] = replace(wires[bit], masks=(*wires[bit].masks, mask))
                masks += PIECE_BITS * len(step.pieces)
    return nodes + [Node(bit, (wires[bit],)) for bit in code.stored]


def _schedule(reads: Sequence[Sequence[Output]], stores: Sequence[int]) -> Iterator[int]:
    """Always goes for the nearest node that reads a computed word, and the freshest word on a tie."""
    needs: list[int] = []
    for number, words in enumerate(reads):
        needs.append(1 << number)
        for word in words:
            needs[number] |= needs[word.node]
    pending = 0
    for store in stores:
        pending |= needs[store]
    times: dict[int, int] = {}

    def distance(number: int) -> tuple[bool, int, bool, int]:
        freshest = max((times.get(word.node, 0) for word in reads[number]), default=0)
        return not freshest, (needs[number] & pending).bit_count(), number not in stores, -freshest

    while pending:
        first = next(ones(needs[min(ones(pending), key=distance)] & pending))
        yield first
        times[first] = len(times) + 1
        pending ^= 1 << first


def _pressure(reads: Sequence[Sequence[Output]], order: Sequence[int]) -> int:
    last_read = {word: time for time, number in enumerate(order) for word in reads[number]}
    changes = [0] * len(order)
    for word, time in last_read.items():
        changes[order.index(word.node)] += 1
        changes[time] -= 1
    return max(accumulate(changes), default=0)
