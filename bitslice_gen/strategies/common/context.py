"""Lays out the context: the round keys that `_init` leaves in RAM, each in its round's layout."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from bitslice_gen.strategies.common.layout import Lanes


@dataclass(frozen=True)
class Slot:
    """One round key's distinct words, each with the constant that is folded into it."""

    key: int
    words: tuple[Lanes, ...]
    constants: tuple[int, ...]
    address: int = 0

    @property
    def end(self) -> int:
        return self.address + len(self.words)


@dataclass(frozen=True)
class Context:
    streams: tuple[tuple[Slot, ...], ...] = ()
    """Each holds the slots of one kernel, in the order in which it first reads them."""

    @property
    def size(self) -> int:
        return max((slot.end for stream in self.streams for slot in stream), default=0)

    def serving(self, wanted: Sequence[Slot], share: bool) -> tuple["Context", tuple[Slot, ...]]:
        """A context that serves a kernel, and the slot for each of its key additions.

        With `share`, a stream that has the right keys will do although its constants or its order differ.
        """
        distinct = list(dict.fromkeys(wanted))
        for stream in self.streams:
            if share or [replace(slot, address=0) for slot in stream] == distinct:
                offers = defaultdict(list)
                for slot in stream:
                    offers[slot.key, slot.words].append(slot)
                if all((want.key, want.words) in offers for want in wanted):
                    return self, tuple(_nearest(want, offers[want.key, want.words]) for want in wanted)
        addresses = accumulate((len(slot.words) for slot in distinct), initial=self.size)
        placed = {slot: replace(slot, address=address) for slot, address in zip(distinct, addresses)}
        return Context((*self.streams, tuple(placed.values()))), tuple(placed[want] for want in wanted)


def _nearest(wanted: Slot, offers: Sequence[Slot]) -> Slot:
    """The offer that leaves the kernel the fewest different constants to add."""
    return min(offers, key=lambda slot: len({a ^ b for a, b in zip(slot.constants, wanted.constants)} - {0}))
