"""The gates of S-boxes and of linear layers, the same on every machine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import networkx as nx

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.ir import Layer, Substitute
from bitslice_gen.linear import Costs, WordMap, synthesise
from bitslice_gen.linear.network import Assign, XorInto
from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.circuit import Circuit, Gate, Solution, as_circuit
from bitslice_gen.sbox.gates import LUT3
from bitslice_gen.sbox.goal import STANDARD_GATES, GateSet, Goal
from bitslice_gen.sbox.search import Budget, search
from bitslice_gen.sbox.tables import Table, input_bits, masked, output_bits, to_hex
from bitslice_gen.strategies.common.circuits import Progress
from bitslice_gen.support.gf2 import Matrix, ones, select_bits

SSE_GATES: GateSet = (*STANDARD_GATES, ("andn", 1))
TERNARY_GATES: GateSet = ((LUT3, 1),)

_MOVES = {STANDARD_GATES: 600_000, SSE_GATES: 200_000, TERNARY_GATES: 100_000}
# A copy costs nothing here, but a network without any needs no more registers than it has inputs.
_COSTS = Costs(copy=1, clear=1, xor=8)
# A core overlaps only so many S-boxes, so a circuit this much deeper is as slow as one with another gate.
_LEVELS_PER_GATE = 3


class Gates(NamedTuple):
    circuit: Circuit
    sbox: Table | None = None
    """The table that it computes, unless it is part of another kind of layer."""


XOR, AND = (Gates(Circuit(2, (Gate(kind, (0, 1)),), (2,))) for kind in ("xor", "and"))

_found: dict[tuple[Table, Goal], Circuit] = {}


@dataclass(frozen=True)
class SboxCircuits:
    progress: Progress

    def find(self, table: Table, gates: GateSet = STANDARD_GATES, free_nots: bool = False) -> Gates:
        return Gates(_padded(self._best(table, Goal("gates", free_nots, gates=gates))), table)

    def ternary(self, table: Table, circuit: Circuit) -> Circuit:
        """The circuit's own function, masks included, in gates of three inputs."""
        table = masked(table, circuit.input_mask, circuit.output_mask)
        start = Circuit(circuit.inputs, circuit.gates, circuit.outputs[: output_bits(table)])
        return _padded(self._search(table, Goal("gates", gates=TERNARY_GATES), [start]))

    def _best(self, table: Table, goal: Goal) -> Circuit:
        """A richer set of gates starts from the best circuit of the standard ones."""
        known = catalogue.shipped(table)
        if goal.gates == STANDARD_GATES:
            shipped = goal.best(table, known)
            return as_circuit(shipped, input_bits(table)) if shipped else self._search(table, goal, known)
        standard = self._best(table, replace(goal, gates=STANDARD_GATES))
        richer = self._search(table, goal, [*known, standard])
        return min(richer, standard, key=lambda each: len(each.gates) + each.depth / _LEVELS_PER_GATE)

    def _search(self, table: Table, goal: Goal, known: list[Solution]) -> Circuit:
        if (table, goal) not in _found:
            progress = partial(self.progress, f"Searching S-box {to_hex(table)}")
            best = search(table, goal, Budget(moves=_MOVES[goal.gates]), known, progress)
            _found[table, goal] = as_circuit(best, input_bits(table))
        return _found[table, goal]


def sboxes_in(layers: Iterable[Layer]) -> list[Table]:
    tables = (table for layer in layers if isinstance(layer, Substitute) for table in layer.tables)
    return list(dict.fromkeys(tables))


def _padded(circuit: Circuit) -> Circuit:
    """A table whose entries are all small has fewer outputs than a nibble has bits. The rest are zero."""
    missing = SBOX_BITS - len(circuit.outputs)
    if not missing:
        return circuit
    zero = circuit.inputs + len(circuit.gates)
    return replace(
        circuit, gates=(*circuit.gates, Gate("xor", (0, 0))), outputs=circuit.outputs + (zero,) * missing
    )


@dataclass(frozen=True)
class Network:
    """XORs that turn the state's bits `inputs` into the sums `rows`."""

    circuit: Circuit
    inputs: tuple[int, ...]
    rows: tuple[int, ...]


@cache
def networks(matrix: Matrix) -> tuple[Network, ...]:
    """The independent parts of a linear layer. Rows that only move a bit are in none."""
    return tuple(_networks([row for row in dict.fromkeys(matrix.rows) if row.bit_count() > 1]))


def _networks(sums: list[int]) -> Iterator[Network]:
    graph: nx.Graph[int] = nx.Graph()
    for row in sums:
        nx.add_path(graph, ones(row))
    for component in nx.connected_components(graph):
        inputs = tuple(sorted(component))
        # In this order, parts that do the same get the same circuit.
        local = dict(sorted((select_bits(row, inputs), row) for row in sums if next(ones(row)) in component))
        yield Network(_xors(WordMap(1, len(inputs), tuple(local))), inputs, tuple(local.values()))


def _xors(wanted: WordMap) -> Circuit:
    network = synthesise(wanted, _COSTS, True)
    nodes = {word: word for word in range(wanted.inputs)}
    gates = []
    for operation in network.operations:
        assert isinstance(operation, Assign | XorInto)
        if isinstance(operation, XorInto):
            gates.append(Gate("xor", (nodes[operation.target], nodes[operation.source])))
        computed = wanted.inputs + len(gates) - 1
        nodes[operation.target] = computed if isinstance(operation, XorInto) else nodes[operation.source]
    return Circuit(wanted.inputs, tuple(gates), tuple(nodes[word] for word in network.outputs))
