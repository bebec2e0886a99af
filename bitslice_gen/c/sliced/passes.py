"""Writes a pass as circuits on words, in an order that keeps few words alive at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bitslice_gen.c.circuits import networks
from bitslice_gen.c.code import (
    Apply,
    Expression,
    Let,
    Names,
    Statement,
    Store,
    gate_expression,
    op,
    operations,
)
from bitslice_gen.c.sliced.cut import PIECE_BITS, Flip, Pass
from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.gf2 import Matrix, ones
from bitslice_gen.layers.ir import Linear, Multiply, Substitute
from bitslice_gen.sbox.circuit import Circuit, Gate
from bitslice_gen.sbox.tables import Table

XOR = Circuit(2, (Gate("xor", (0, 1)),), (2,))
AND = Circuit(2, (Gate("and", (0, 1)),), (2,))


@dataclass(frozen=True)
class Library:
    """Names the circuits that the passes and key schedules of one file call."""

    sboxes: Mapping[Table, Circuit]
    sbox_names: Names[Table] = field(default_factory=lambda: Names("sbox"))
    mix_names: Names[Circuit] = field(default_factory=lambda: Names("mix"))


class _Wire(NamedTuple):
    value: Expression
    needs: int = 0
    """The set of statements that must run first."""


@dataclass
class _Graph:
    library: Library
    statements: list[Statement] = field(default_factory=list)
    needs: list[int] = field(default_factory=list)
    gates: list[int] = field(default_factory=list)

    def add(self, statement: Statement, reads: Sequence[_Wire], gates: int) -> int:
        """The set of this statement and all that it needs."""
        needs = 1 << len(self.statements)
        for wire in reads:
            needs |= wire.needs
        self.statements.append(statement)
        self.needs.append(needs)
        self.gates.append(gates + sum(operations(wire.value) for wire in reads))
        return needs

    def apply(self, circuit: Circuit, reads: Sequence[_Wire], table: Table | None = None) -> list[_Wire]:
        name, values = f"v{len(self.statements)}", tuple(wire.value for wire in reads)
        if table is None and len(circuit.gates) == 1:
            return [_Wire(name, self.add(Let(name, gate_expression(circuit.gates[0].op, values)), reads, 1))]
        function = self.library.sbox_names(table) if table else self.library.mix_names(circuit)
        needs = self.add(Apply(name, len(circuit.outputs), function, values), reads, len(circuit.gates))
        return [_Wire(f"{name}[{bit}]", needs) for bit in range(len(circuit.outputs))]


def write_pass(code: Pass, library: Library) -> tuple[tuple[Statement, ...], int]:
    """The statements, and the operations on words that they take."""
    graph = _Graph(library)
    wires = [_Wire(f"in[{slot}]") for slot in code.source]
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
    live = 0
    for slot, wire in dict(zip(code.target, wires)).items():
        live |= graph.add(Store(f"out[{slot}]", wire.value), [wire], 0)
    order = list(_schedule(graph.needs, live))
    return tuple(graph.statements[each] for each in order), sum(graph.gates[each] for each in order)


def _mixed(matrix: Matrix, wires: Sequence[_Wire], graph: _Graph) -> list[_Wire]:
    sums = {0: _Wire("ZERO")} | {1 << bit: wire for bit, wire in enumerate(wires)}
    for network in networks(matrix):
        sums |= zip(network.rows, graph.apply(network.circuit, [wires[bit] for bit in network.inputs]))
    return [sums[row] for row in matrix.rows]


def _schedule(needs: Sequence[int], pending: int) -> Iterator[int]:
    """Always goes for the nearest statement that consumes something already computed."""
    while pending:
        goal = min(
            ones(pending),
            key=lambda each: (not needs[each] & ~pending, (needs[each] & pending).bit_count()),
        )
        first = next(ones(needs[goal] & pending))
        yield first
        pending ^= 1 << first
