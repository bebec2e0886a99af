"""One direction of the cipher in memory and in loops: its buffers, its way through the context, its nest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bitslice_gen.strategies.common.context import Slot
from bitslice_gen.strategies.memory.sweeps import SweepRun
from bitslice_gen.strategies.memory.tiles import Sweep
from bitslice_gen.words.loops import Nest, Site, nest_lines, rolled


class Pattern(NamedTuple):
    """What runs must have in common to share their code."""

    sweep: Sweep
    key_bits: tuple[int, ...]
    """For each addition, the bits that get a key."""
    key_words: tuple[tuple[tuple[int, int], ...], ...]
    """For each addition, its words that are in the context, each with its distance from the cursor."""


@dataclass(frozen=True)
class Direction:
    name: str
    runs: tuple[SweepRun, ...]
    block_bits: int
    lanes: int
    stored: bool
    """Whether the round keys are in the context. If not, they are built in."""

    @cached_property
    def width(self) -> int:
        """The words that each of the two buffers must hold."""
        return max(max(run.sweep.addresses) + 1 for run in self.runs)

    @property
    def borrows_blocks(self) -> bool:
        """The blocks' own memory can be the second buffer, if the state fits it and does not end there."""
        return self.width <= self.block_bits and len(self.runs) % 2 == 0

    @property
    def scratch_words(self) -> int:
        return self.width * (1 if self.borrows_blocks else 2)

    @cached_property
    def cursors(self) -> list[int | None]:
        """Where in the context each run needs the cursor, and then None. One without a key looks ahead."""
        cursors: list[int | None] = [None]
        for run in reversed(self.runs):
            addresses = (each.slot.address for each in run.summands if each.slot)
            cursors.append(min(addresses, default=cursors[-1]))
        return cursors[::-1]

    @cached_property
    def patterns(self) -> list[Pattern]:
        def key_words(slot: Slot | None, cursor: int) -> Iterator[tuple[int, int]]:
            if slot and self.stored:
                for distance, word in enumerate(slot.words, slot.address - cursor):
                    yield (word[0] or 0) // self.lanes, distance

        return [
            Pattern(
                run.sweep,
                tuple(each.key_bits for each in run.summands),
                tuple(tuple(key_words(each.slot, cursor or 0)) for each in run.summands),
            )
            for run, cursor in zip(self.runs, self.cursors)
        ]

    @cached_property
    def nest(self) -> Nest[Pattern]:
        return rolled(self.patterns)

    def __str__(self) -> str:
        title = f"{self.name}: {self.lanes} per pass, with {self.scratch_words} words of scratch"
        return "\n".join([title, *nest_lines(self.nest, _text)])


def _text(site: Site[Pattern]) -> str:
    sweep = site.step.sweep
    return (
        f"sweep: {len(sweep.tiles)} tiles of up to {sweep.pressure} words, {sweep.traffic} loads and stores"
    )
