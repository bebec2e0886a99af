"""Writes a pass as circuits on words, in an order that keeps few words alive at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from bitslice_gen.c.circuits import networks
from bitslice_gen.c.code import Apply, Expression, Let, Names, Statement, Store, gate_expression, op
from bitslice_gen.c.sliced.cut import PIECE_BITS, Flip, Pass
from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.gf2 import Matrix, ones
from bitslice_gen.layers.ir import Linear, Multiply, Substitute
from bitslice_gen.sbox.circuit import Circuit, Gate
from bitslice_gen.sbox.tables import Table

XOR = Circuit(2, (Gate("xor", (0, 1)),), (2,))
AND = Circuit(2, (Gate("and", (0, 1)),), (2,))

_BUFFERS = ("in", "old")


@dataclass(frozen=True)
class Library:
    """Names the circuits that the passes and key schedules of one file call."""

    sboxes: Mapping[Table, Circuit]
    sbox_names: Names[Table] = field(default_factory=lambda: Names("sbox"))
    mix_names: Names[Circuit] = field(default_factory=lambda: Names("mix"))


@dataclass(frozen=True)
class Written:
    body: tuple[Statement, ...]
    gates: int
    pressure: int
    """The most computed words that are alive between two statements."""


class _Wire(NamedTuple):
    """A word, perhaps with masks and NOTs that are applied only where it is read."""

    value: Expression
    statement: int | None = None
    output: int = 0


@dataclass
class _Graph:
    library: Library
    statements: list[Statement] = field(default_factory=list)
    reads: list[list[tuple[int, int]]] = field(default_factory=list)
    """The statement and the output behind each computed word that a statement reads."""
    gates: int = 0

    def add(self, statement: Statement, wires: Sequence[_Wire]) -> int:
        self.statements.append(statement)
        self.reads.append([(wire.statement, wire.output) for wire in wires if wire.statement is not None])
        return len(self.statements) - 1

    def apply(self, circuit: Circuit, wires: Sequence[_Wire], table: Table | None = None) -> list[_Wire]:
        name, values = f"v{len(self.statements)}", tuple(wire.value for wire in wires)
        self.gates += len(circuit.gates)
        if table is None and len(circuit.gates) == 1:
            return [_Wire(name, self.add(Let(name, gate_expression(circuit.gates[0].op, values)), wires))]
        function = self.library.sbox_names(table) if table else self.library.mix_names(circuit)
        statement = self.add(Apply(name, len(circuit.outputs), function, values), wires)
        return [_Wire(f"{name}[{bit}]", statement, bit) for bit in range(len(circuit.outputs))]


def write_pass(code: Pass, library: Library) -> Written:
    graph = _Graph(library)
    wires = [_Wire(f"{_BUFFERS[age]}[{word}]") for age, word in code.source]
    masks = 0
    for step in code.steps:
        match step:
            case Linear(matrix):
                wires = _mixed(matrix, wires, graph)
            case Substitute(tables):
                for box, table in enumerate(tables):
                    nibble = slice(SBOX_BITS * box, SBOX_BITS * (box + 1))
                    wires[nibble] = graph.apply(library.sboxes[table], wires[nibble], table)
            case Multiply(count):
                pairs = zip(wires[:count], wires[count:])
                wires[: 2 * count] = [graph.apply(AND, pair)[0] for pair in pairs]
            case Flip(fixed, varying):
                for bit in ones(fixed):
                    wires[bit] = wires[bit]._replace(value=op("not", wires[bit].value))
                for bit in ones(varying):
                    index = masks + PIECE_BITS * step.pieces.index(bit // PIECE_BITS) + bit % PIECE_BITS
                    wires[bit] = wires[bit]._replace(value=op("xor", wires[bit].value, f"KEY({index})"))
                masks += PIECE_BITS * len(step.pieces)
                graph.gates += (fixed | varying).bit_count()
    stores = [graph.add(Store(f"out[{bit}]", wires[bit].value), [wires[bit]]) for bit in code.stored]
    order = list(_schedule(graph.reads, stores))
    body = tuple(graph.statements[each] for each in order)
    return Written(body, graph.gates, _pressure(graph.reads, order))


def _mixed(matrix: Matrix, wires: Sequence[_Wire], graph: _Graph) -> list[_Wire]:
    sums = {0: _Wire("ZERO")} | {1 << bit: wire for bit, wire in enumerate(wires)}
    for network in networks(matrix):
        sums |= zip(network.rows, graph.apply(network.circuit, [wires[bit] for bit in network.inputs]))
    return [sums[row] for row in matrix.rows]


def _schedule(reads: Sequence[Sequence[tuple[int, int]]], stores: Sequence[int]) -> Iterator[int]:
    """Always goes for the nearest statement that reads a computed word, and the freshest word on a tie."""
    needs: list[int] = []
    for number, words in enumerate(reads):
        needs.append(1 << number)
        for statement, _ in words:
            needs[number] |= needs[statement]
    pending = 0
    for store in stores:
        pending |= needs[store]
    times: dict[int, int] = {}

    def distance(number: int) -> tuple[bool, int, bool, int]:
        freshest = max((times.get(statement, 0) for statement, _ in reads[number]), default=0)
        return not freshest, (needs[number] & pending).bit_count(), number not in stores, -freshest

    while pending:
        first = next(ones(needs[min(ones(pending), key=distance)] & pending))
        yield first
        times[first] = len(times) + 1
        pending ^= 1 << first


def _pressure(reads: Sequence[Sequence[tuple[int, int]]], order: Sequence[int]) -> int:
    last_read = {word: time for time, number in enumerate(order) for word in reads[number]}
    changes = [0] * len(order)
    for (statement, _), time in last_read.items():
        changes[order.index(statement)] += 1
        changes[time] -= 1
    return max(accumulate(changes), default=0)
