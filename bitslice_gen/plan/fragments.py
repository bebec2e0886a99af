"""Turns one layer between two layouts into a fragment: circuits on whole words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import networkx as nx

from bitslice_gen.gf2 import Matrix, combine, ones
from bitslice_gen.layers.ir import Linear, Substitute
from bitslice_gen.linear import Costs, Network, WordMap, synthesise
from bitslice_gen.plan.layout import Layout, sbox_groups
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table, to_hex

Circuit = Kernel | Network


@dataclass(frozen=True)
class Piece:
    circuit: Circuit
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fragment:
    """Its values are numbered: first the words of `source`, then those that the pieces compute.

    Equal requests give the same fragment, so identity is equality.
    """

    title: str
    note: str
    source: Layout
    target: Layout
    pieces: tuple[Piece, ...]
    outputs: tuple[int, ...]

    @property
    def is_idle(self) -> bool:
        return self.outputs == tuple(range(len(self.source.words)))

    @property
    def linear_cost(self) -> int:
        return sum(piece.circuit.cost for piece in self.pieces if isinstance(piece.circuit, Network))


def sbox_fragment(layer: Substitute, layout: Layout, kernels: Mapping[Table, Kernel]) -> Fragment:
    return _sbox_fragment(layer, layout, tuple(kernels[table] for table in dict.fromkeys(layer.tables)))


@lru_cache(maxsize=4096)
def _sbox_fragment(layer: Substitute, layout: Layout, chosen: tuple[Kernel, ...]) -> Fragment:
    kernels = dict(zip(dict.fromkeys(layer.tables), chosen))
    count = len(layout.words)
    outputs, pieces = list(range(count)), []
    for table, words in sbox_groups(layout, layer.tables):
        pieces.append(Piece(kernels[table], tuple(words), tuple(count + word for word in words)))
        outputs[words.start : words.stop : words.step] = pieces[-1].outputs
    note = "; ".join(_sbox_note(table, kernel) for table, kernel in kernels.items())
    return Fragment(layer.title, note, layout, layout, tuple(pieces), tuple(outputs))


def _sbox_note(table: Table, kernel: Kernel) -> str:
    note = f"{to_hex(table)} in {len(kernel.steps) - kernel.copies} gates"
    if kernel.input_mask or kernel.output_mask:
        note += f", with input ^ {kernel.input_mask:X} and output ^ {kernel.output_mask:X}"
    return note


@lru_cache(maxsize=16384)
def linear_fragment(layer: Linear, source: Layout, target: Layout, costs: Costs, thorough: bool) -> Fragment:
    """Words that the layer leaves whole are renamed. The others fall into independent networks."""
    lanes = source.lanes
    wanted = word_rows(layer.matrix, source, target)
    value = {rows: word for rows in wanted if (word := _whole_word(rows)) is not None}

    graph: nx.Graph[tuple[str, int]] = nx.Graph()
    computed = [rows for rows in dict.fromkeys(wanted) if rows not in value]
    for number, rows in enumerate(computed):
        graph.add_node(("out", number))
        graph.add_edges_from((("out", number), ("in", word)) for word in _words_read(rows))

    pieces = []
    for component in nx.connected_components(graph):
        inputs, outputs = (
            [number for side, number in sorted(component) if side == end] for end in ("in", "out")
        )
        local = {
            word * lanes + lane: 1 << i * lanes + lane
            for i, word in enumerate(inputs)
            for lane in range(lanes)
        }
        rows = tuple(
            row and sum(local[place] for place in ones(row)) for out in outputs for row in computed[out]
        )
        network = synthesise(WordMap(lanes, len(inputs), rows), costs, thorough)
        pieces.append(Piece(network, tuple(inputs), tuple(len(source.words) + out for out in outputs)))
    value |= {rows: len(source.words) + number for number, rows in enumerate(computed)}
    title = layer.title or ("Move bits" if layer.matrix.is_permutation else "Linear layer")
    return Fragment(title, "", source, target, tuple(pieces), tuple(value[rows] for rows in wanted))


def word_rows(matrix: Matrix, source: Layout, target: Layout) -> list[tuple[int | None, ...]]:
    """For each lane of each target word, the places of `source` whose sum it is.

    `source` may lack the bits that the matrix does not read.
    """
    places = [
        [1 << source.places.get(bit, 0) for bit in range(block * source.width, (block + 1) * source.width)]
        for block in range(target.blocks)
    ]
    return [
        tuple(
            None if bit is None else combine(matrix.rows[bit % target.width], places[bit // target.width])
            for bit in word
        )
        for word in target.words
    ]


def _words_read(rows: Sequence[int | None]) -> list[int]:
    return sorted({place // len(rows) for row in rows for place in ones(row or 0)})


def _whole_word(rows: Sequence[int | None]) -> int | None:
    """The source word that already is this target word, if there is one."""
    for word in _words_read(rows)[:1]:
        if all(row in (None, 1 << word * len(rows) + lane) for lane, row in enumerate(rows)):
            return word
    return None
