"""Runs layers on symbols. Each bit is then a sum: of one, of bits of the input, and of results of S-boxes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.ir import AddConstant, Layer, Linear, Substitute, Yield
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.tiny.simplify import UNCHANGED
from bitslice_gen.support.gf2 import Matrix, Span, combine

Forms = list[int]
"""The terms of each bit's sum, as a set in which bit 0 stands for one."""


@dataclass
class Symbols:
    width: int
    boxes: dict[tuple[Table, tuple[int, ...]], Forms] = field(default_factory=dict)
    """The results of each S-box that has been met, by its table and its input."""

    @property
    def inputs(self) -> Forms:
        return [2 << i for i in range(self.width)]

    def run(self, layers: Iterable[Layer]) -> tuple[Forms, list[Forms]]:
        """The final state and the yields of simplified layers."""
        state, keys = self.inputs, []
        for layer in layers:
            match layer:
                case Linear(matrix):
                    state = [combine(row, state) for row in matrix.rows]
                case Yield(matrix):
                    keys.append([combine(row, state) for row in matrix.rows])
                case AddConstant(value):
                    state = [form ^ value >> i & 1 for i, form in enumerate(state)]
                case Substitute(tables):
                    for i, table in enumerate(tables):
                        nibble = slice(SBOX_BITS * i, SBOX_BITS * (i + 1))
                        state[nibble] = self._substituted(table, state[nibble])
        return state, keys

    def _substituted(self, table: Table, nibble: Forms) -> Forms:
        if table == UNCHANGED:
            return nibble
        first = self.width + SBOX_BITS * len(self.boxes)
        return self.boxes.setdefault((table, tuple(nibble)), [2 << first + i for i in range(SBOX_BITS)])


def derived(wanted: Forms, known: Forms) -> tuple[Matrix, int] | None:
    """The matrix and the constant that make some bits of others, if any do."""
    span = Span(form >> 1 for form in known)
    rows = [row for form in wanted if (row := span.express(form >> 1)) is not None]
    if len(rows) < len(wanted):
        return None
    constant = sum((form ^ combine(row, known)) << i for i, (form, row) in enumerate(zip(wanted, rows)))
    return Matrix(tuple(rows), len(known)), constant
