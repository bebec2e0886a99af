"""Prices cycles and bytes in one integer unit, so that every machine makes the same choices."""

from collections.abc import Sequence
from dataclasses import dataclass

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
