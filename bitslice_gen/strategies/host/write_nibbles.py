"""The routines of the vperm strategy. A word has 16 bytes, and each holds a nibble of the state `s`."""

from collections.abc import Sequence
from functools import cache

from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.host.expressions import Expressions, Names
from bitslice_gen.strategies.host.plan import HostPlan
from bitslice_gen.strategies.host.shuffles import shuffles
from bitslice_gen.strategies.host.steps import LIMB_BYTES, RoundStage, limbs_for
from bitslice_gen.strategies.host.write_rounds import write_rounds
from bitslice_gen.words.ir import And, Cell, Linkage, Program, Routine, Shuffle, Word

WAYS = (1, 4)
"""The blocks that take turns in a routine. Several hide each other's latency."""


def write_nibbles(plan: HostPlan) -> Program:
    """Its entries are `encrypt_ways1(s, k)` and the like, where the blocks lie in a row."""
    names = Names[RoundStage]("shuffle")
    entries = [
        write_rounds(f"{direction}_ways{ways}", plan, staged, names, Cell.NIBBLES, ways)
        for direction, staged in plan.nibbles.items()
        for ways in WAYS
    ]
    return Program((*(_stage(name, stage) for stage, name in names.given.items()), *entries))


def _stage(name: str, stage: RoundStage) -> Routine:
    out = Expressions(name, stage.title)
    s, k = out.pointer("s", writes=True), out.pointer("k", Cell.NIBBLES)
    state = [out.load(s, index) for index in range(limbs_for(stage.width))]

    @cache
    def looked_up(source: int, table: Table) -> Word:
        return out.changed(out.constant(_bytes(table)), Shuffle, state[source]) if table else state[source]

    sums: list[list[Word]] = [[] for _ in range(limbs_for(len(stage.matrix.rows)))]
    for position, index in enumerate(stage.added_limbs):
        sums[index].append(out.load(k, LIMB_BYTES * position))
    for target, source, table, order, mask in shuffles(stage).terms:
        word = looked_up(source, table)
        word = out.changed(word, Shuffle, out.constant(_bytes(order))) if order else word
        sums[target].append(out.changed(word, And, out.constant(_bytes(mask))) if mask else word)
    for index, word in enumerate([out.sum(terms) for terms in sums]):
        out.store(s, index, word)
    return out.finish([s, k] if stage.added_limbs else [s], Linkage.LIGHT)


def _bytes(values: Sequence[int]) -> int:
    return int.from_bytes(values, "little")
