"""Circuits for a compiler to allocate: those of S-boxes, and the XORs of linear layers."""

from functools import lru_cache
from typing import NamedTuple

from bitslice_gen.linear import Costs, WordMap, synthesise
from bitslice_gen.linear.network import Assign, XorInto
from bitslice_gen.sbox.circuit import Circuit, Gate
from bitslice_gen.sbox.tables import Table

# A copy costs nothing here, but a network without any needs no more registers than it has inputs.
_COSTS = Costs(copy=1, clear=1, xor=8)


class Gates(NamedTuple):
    circuit: Circuit
    sbox: Table | None = None
    """The table that it computes, unless it is part of another kind of layer."""


XOR, AND = (Gates(Circuit(2, (Gate(kind, (0, 1)),), (2,))) for kind in ("xor", "and"))


@lru_cache(maxsize=1024)
def xor_circuit(inputs: int, rows: tuple[int, ...]) -> Circuit:
    """Its outputs are the rows in ascending order, so that parts that do the same get the same circuit."""
    network = synthesise(WordMap(1, inputs, tuple(sorted(rows))), _COSTS, True)
    nodes = {word: word for word in range(inputs)}
    gates: list[Gate] = []
    for operation in network.operations:
        if isinstance(operation, XorInto):
            gates.append(Gate("xor", (nodes[operation.target], nodes[operation.source])))
            nodes[operation.target] = inputs + len(gates) - 1
        else:
            assert isinstance(operation, Assign)
            nodes[operation.target] = nodes[operation.source]
    return Circuit(inputs, tuple(gates), tuple(nodes[word] for word in network.outputs))
