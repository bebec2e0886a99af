"""Lays out the context. Every kernel reads this one form, so `_init` need not know which of them will run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bitslice_gen.strategies.host.steps import LIMB_BITS, LIMB_BYTES, limb
from bitslice_gen.strategies.memory.passes import Addend, RoundStep


@dataclass(frozen=True)
class LimbContext:
    """Each distinct addend once, as those of its limbs that are not always zero, in little-endian order."""

    offsets: Mapping[Addend, int]
    size: int

    def contents(self, round_keys: Sequence[int]) -> bytes:
        data = b""
        for addend in self.offsets:
            value = addend.constant ^ (0 if addend.key is None else round_keys[addend.key])
            data += b"".join(limb(value, index).to_bytes(LIMB_BYTES, "little") for index in addend.limbs)
        return data.ljust(self.size, b"\0")

    def offset(self, addend: Addend, bit: int) -> int:
        """The byte that holds a bit of an addend."""
        index, bit_in_limb = divmod(bit, LIMB_BITS)
        return self.offsets[addend] + LIMB_BYTES * addend.limbs.index(index) + bit_in_limb // 8


def context_for(steps: Iterable[RoundStep]) -> LimbContext:
    offsets, size = {}, 0
    for addend in dict.fromkeys(step for step in steps if isinstance(step, Addend)):
        offsets[addend] = size
        size += LIMB_BYTES * len(addend.limbs)
    return LimbContext(offsets, max(size, LIMB_BYTES))
