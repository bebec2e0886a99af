"""Chooses a kernel for each S-box of a layer, among those that the search offers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.ir import Layer, Substitute
from bitslice_gen.sbox.circuit import Kernel, KernelStep
from bitslice_gen.sbox.goal import CostModel, Goal
from bitslice_gen.sbox.kernels import kernels
from bitslice_gen.sbox.tables import Table, to_hex
from bitslice_gen.strategies.common.blends import blend
from bitslice_gen.strategies.common.layout import Layout, sbox_groups
from bitslice_gen.support.gf2 import ones

Progress = Callable[[str, float], None]
"""Takes the name of a task and the fraction of it that is done."""

_USUAL_KERNEL = 15
"""The median of the instructions in the catalogue's kernels of four bits. Guessing it spares a search."""


@dataclass(frozen=True, eq=False)
class Circuits:
    given: Mapping[Table, Kernel]
    """The user's own, which are used whatever they cost."""
    working_words: int
    """The registers for the state and an S-box's temporaries."""
    costs: tuple[CostModel, CostModel]
    """What to minimise for an S-box that runs alone, and for one of two side by side."""
    progress: Progress

    def choose(
        self, placed: Iterable[tuple[Layer, Layout, Layout]], *, free_nots: bool, in_place: bool
    ) -> dict[Table, Kernel]:
        chosen = {}
        for layer, layout in dict.fromkeys(
            (layer, at) for layer, at, _ in placed if isinstance(layer, Substitute)
        ):
            for table, groups in Counter(group.table for group in sbox_groups(layout, layer.tables)).items():
                if table and table not in chosen:
                    spare = (self.working_words - len(layout.words)) // min(groups, 2)
                    chosen[table] = self._best(table, groups > 1, spare, free_nots, in_place)
        return chosen

    def surcharge(self, layer: Substitute, layout: Layout) -> float:
        """What its gates cost in this layout, beyond what they would if all its S-boxes were the same."""
        if len(set(layer.tables)) == 1:
            return 0
        total = -_USUAL_KERNEL * ceil(len(layer.tables) * layout.blocks / layout.lanes)
        for group in sbox_groups(layout, layer.tables):
            if not group.table and any(table in self.given for table in group.lanes):
                return inf
            total += _USUAL_KERNEL if group.table else blend(group.lanes).cost
        return total

    def _best(self, table: Table, paired: bool, spare: int, free_nots: bool, in_place: bool) -> Kernel:
        if table in self.given:
            return self.given[table] if free_nots else _unmasked(self.given[table])
        progress = partial(self.progress, f"Searching S-box {to_hex(table)}")
        offers = kernels(table, Goal(self.costs[paired], free_nots), progress)
        return min(
            offers,
            key=lambda kernel: (
                max(kernel.registers - SBOX_BITS - spare, 0),
                in_place and not kernel.in_place,
            ),
        )


def _unmasked(kernel: Kernel) -> Kernel:
    before = [KernelStep("not", bit, bit) for bit in ones(kernel.input_mask)]
    after = [KernelStep("not", kernel.outputs[bit], kernel.outputs[bit]) for bit in ones(kernel.output_mask)]
    return replace(kernel, steps=(*before, *kernel.steps, *after), input_mask=0, output_mask=0)
