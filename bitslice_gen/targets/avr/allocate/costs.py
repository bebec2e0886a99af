"""Prices cycles and bytes in one integer unit, so that every machine makes the same choices."""

from collections.abc import Sequence
from dataclasses import dataclass

from bitslice_gen.targets.avr.allocate.steps import REGISTERS, Step
from bitslice_gen.targets.avr.isa import CALL_SAVED, Reg, Y

ALLOCATABLE = (0, *range(18, 28), 16, 17, *range(2, 16), 30, 31, *Y)
"""Subroutines all fill the registers in this order, so that together they leave the same ones to their
callers. Z comes late because callers keep a table pointer in it."""

_CYCLE = 1000


@dataclass(frozen=True)
class Costs:
    times: Sequence[int]
    """How often each block runs."""
    byte_price: float

    @property
    def calls(self) -> int:
        """How often the routine itself runs. Its first or its last block may be a loop."""
        return min(self.times[0], self.times[-1])

    def of(self, cycles: int, size: int) -> int:
        return cycles * _CYCLE + size * max(1, round(self.byte_price * _CYCLE))

    def move(self, block: int) -> int:
        return self.of(self.times[block], 2)

    def access(self, block: int) -> int:
        """A load, store, push or pop."""
        return self.of(2 * self.times[block], 2)


def preserved(exported: bool) -> frozenset[Reg]:
    """The registers that a routine must save before it changes them."""
    return CALL_SAVED if exported else frozenset(Y)


def register_prices(steps: Sequence[Step], exported: bool, costs: Costs) -> dict[int, int]:
    """What it costs to use each register at all."""
    lost = {variable for step in steps for variable in step.writes}

    def price(rank: int, register: int) -> int:
        if register in lost:
            return 0
        if register in preserved(exported):
            return costs.of(4 * costs.calls, 4)
        # A caller might have wanted it, which is worth a fraction of one move.
        return 0 if exported else costs.of(1, 2) * (REGISTERS + rank) // (2 * REGISTERS)

    return {register: price(rank, register) for rank, register in enumerate(ALLOCATABLE)}
