"""Lays out the context: the round keys that `_init` leaves in RAM, each in its round's layout."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from operator import xor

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

    def at(self, address: int) -> "Slot":
        return Slot(self.key, self.words, self.constants, address)

    def plus(self, constants: Sequence[int]) -> "Slot":
        return Slot(self.key, self.words, tuple(map(xor, self.constants, constants)), self.address)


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
            if share or [slot.at(0) for slot in stream] == distinct:
                offers = defaultdict(list)
                for slot in stream:
                    offers[slot.key, slot.words].append(slot)
                if all((want.key, want.words) in offers for want in wanted):
                    return self, _nearest(wanted, [offers[want.key, want.words] for want in wanted])
        addresses = accumulate((len(slot.words) for slot in distinct), initial=self.size)
        placed = {slot: slot.at(address) for slot, address in zip(distinct, addresses)}
        return Context((*self.streams, tuple(placed.values()))), tuple(placed[want] for want in wanted)


def unfolded(wanted: Sequence[Slot]) -> list[Slot]:
    """The bare round keys, which leave all the constants to the kernel."""
    return [slot.plus(slot.constants) for slot in wanted]


def paired(wanted: Sequence[Slot]) -> list[Slot]:
    """Makes one slot of every two that differ by the commonest constant, which the kernel must then add.

    A cipher that reflects adds w, k ^ a, k ^ b, and then k ^ b ^ d, k ^ a ^ d, v. It gets the slots w, k ^ a,
    k ^ b and v ^ d, and its second half adds d to each. That v goes along keeps those rounds alike.
    """
    differences = Counter(
        _difference(one, other)
        for one, other in combinations(dict.fromkeys(wanted), 2)
        if (one.key, one.words) == (other.key, other.words)
    )
    if max(differences.values(), default=0) < 2:
        return list(wanted)
    common = differences.most_common(1)[0][0]
    slots: list[Slot] = []
    adding = False
    for slot in wanted:
        fits = len(slot.words) == len(common)
        adding = fits and slot not in slots and (adding or slot.plus(common) in slots)
        slots.append(slot.plus(common) if adding else slot)
    return slots


def _nearest(wanted: Sequence[Slot], offers: Sequence[Sequence[Slot]]) -> tuple[Slot, ...]:
    """For each, the offer that leaves the fewest constants to add, shared among the most rounds."""
    left = [{_difference(want, slot): slot for slot in slots} for want, slots in zip(wanted, offers)]
    rounds = Counter(difference for each in left for difference in each)
    return tuple(each[min(each, key=lambda rest: len(set(rest) - {0}) / rounds[rest])] for each in left)


def _difference(one: Slot, other: Slot) -> tuple[int, ...]:
    return tuple(map(xor, one.constants, other.constants))
