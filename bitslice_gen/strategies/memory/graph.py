"""The dependence graph of some layers, when each bit of the state has a word to itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, groupby
from typing import NamedTuple

from bitslice_gen.contract.machine import Machine
from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.ir import Linear, Multiply, Substitute
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.common.fragments import (
    Fragment,
    Lookups,
    Piece,
    and_fragment,
    components,
    network,
    title_of,
    whole_word,
)
from bitslice_gen.strategies.common.layout import natural
from bitslice_gen.support.gf2 import ones
from bitslice_gen.words.ir import WordCircuit

_ADD = "Add key or constant"
_TERMS = 4
"""The words that one link of a long sum adds."""


@dataclass(frozen=True)
class Flips:
    """Adds a round key, a constant or both. Their values are no part of it, so that rounds can be alike."""

    bits: int
    """The mask of those that it may change."""


class Addend(NamedTuple):
    """Some bits of the n-th addition in the graph."""

    addition: int
    bits: tuple[int, ...]


class Node(NamedTuple):
    title: str
    work: WordCircuit | Addend
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


WideLayer = Fragment | Flips


def widen(
    layer: Linear | Substitute | Multiply, width: int, kernels: Mapping[Table, Kernel], machine: Machine
) -> Fragment:
    match layer:
        case Linear():
            return _linear(layer, machine)
        case Substitute(tables, title):
            return _sboxes(tuple(kernels[table] for table in tables), title, width)
        case Multiply(products):
            return and_fragment(products, natural(width, 1, 1), natural(width - products, 1, 1))


def connect(layers: Sequence[WideLayer], state: Sequence[int]) -> tuple[list[Node], list[int]]:
    """The nodes in the order of the layers, and the value of each bit afterwards.

    `state` has the value of each bit before. New values get higher numbers.
    """
    nodes, state, fresh, additions = list[Node](), list(state), count(max(state) + 1), count()
    for layer in layers:
        if isinstance(layer, Flips):
            number = next(additions)
            for _, nibble in groupby(ones(layer.bits), lambda bit: bit // SBOX_BITS):
                bits = tuple(nibble)
                inputs = tuple(state[bit] for bit in bits)
                for bit in bits:
                    state[bit] = next(fresh)
                nodes.append(Node(_ADD, Addend(number, bits), inputs, tuple(state[bit] for bit in bits)))
            continue
        values = dict(enumerate(state))
        for piece in layer.pieces:
            assert not isinstance(piece.circuit, Lookups)
            values.update(zip(piece.outputs, fresh))
            inputs, outputs = (tuple(values[each] for each in side) for side in (piece.inputs, piece.outputs))
            nodes.append(Node(layer.title, piece.circuit, inputs, outputs))
        state = [values[number] for number in layer.outputs]
    return nodes, state


def batches(values: Sequence[int], size: int) -> list[tuple[int, ...]]:
    return [tuple(values[start : start + size]) for start in range(0, len(values), size)]


@lru_cache(maxsize=256)
def _sboxes(kernels: tuple[Kernel, ...], title: str, width: int) -> Fragment:
    end, layout = SBOX_BITS * len(kernels), natural(width, 1, 1)
    pieces = tuple(
        Piece(kernel, bits, tuple(width + bit for bit in bits))
        for kernel, bits in zip(kernels, batches(range(end), SBOX_BITS))
    )
    return Fragment(title, "", layout, layout, pieces, (*range(width, width + end), *range(end, width)))


@lru_cache(maxsize=1024)
def _linear(layer: Linear, machine: Machine) -> Fragment:
    """A network that is too wide for the registers gives way to one running sum for each output."""
    width, wanted = layer.matrix.columns, layer.matrix.rows
    value = {row: word for row in wanted if (word := whole_word((row,))) is not None}
    pieces, fresh = list[Piece](), count(width)

    def compute(inputs: tuple[int, ...], rows: Sequence[int]) -> tuple[int, ...]:
        circuit = network(inputs, [(row,) for row in rows], machine.linear_costs, thorough=True)
        pieces.append(Piece(circuit, inputs, tuple(next(fresh) for _ in rows)))
        return pieces[-1].outputs

    for inputs, outputs in components([(row,) for row in dict.fromkeys(wanted) if row not in value]):
        rows = [row or 0 for (row,) in outputs]
        if max(len(inputs), len(rows)) <= machine.registers.state:
            value.update(zip(rows, compute(inputs, rows)))
            continue
        for row in rows:
            total: tuple[int, ...] = ()
            for terms in batches([*ones(row)], _TERMS):
                total = compute(total + terms, [sum(1 << word for word in total + terms)])
            (value[row],) = total
    source, target = natural(width, 1, 1), natural(len(wanted), 1, 1)
    return Fragment(title_of(layer), "", source, target, tuple(pieces), tuple(value[row] for row in wanted))
