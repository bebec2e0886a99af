"""The kernels of a file, and which of them takes how many blocks on which instruction set.

The cycles here are estimates from counting operations. They only set the counts at which kernels take over.
If one block takes 10 and a batch of 64 takes 95, the batch gets a remainder of 10 blocks or more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class InstructionSet:
    name: str
    level: int
    bits: int
    features: tuple[str, ...]

    @property
    def has_ternary(self) -> bool:
        return self.bits == 512


PLAIN = InstructionSet("plain", 0, 64, ())
SSSE3 = InstructionSet("ssse3", 1, 128, ("ssse3",))
AVX2 = InstructionSet("avx2", 2, 256, ("avx2",))
AVX512 = InstructionSet("avx512", 3, 512, ("avx512f", "avx512bw"))
ISAS = (PLAIN, SSSE3, AVX2, AVX512)


@dataclass(frozen=True)
class BlockKernel:
    name: str
    strategy: str
    isa: InstructionSet
    lanes: int
    """The blocks that it works on at once. Fewer take as long."""
    cycles: int

    @property
    def is_sliced(self) -> bool:
        return self.lanes == self.isa.bits


class Rung(NamedTuple):
    """A kernel takes all the whole batches, and the remainder too if that has at least `least` blocks."""

    kernel: BlockKernel
    least: int


def ladder(kernels: Sequence[BlockKernel], isa: InstructionSet) -> list[Rung]:
    """From the widest kernel down to one that takes any count, without those that never pay."""
    usable = [kernel for kernel in kernels if kernel.isa.level <= isa.level]
    usable.sort(key=lambda kernel: (kernel.lanes, kernel.cycles))
    rungs = [Rung(usable[0], 1)]
    for kernel in usable[1:]:
        least = next((n for n in range(1, kernel.lanes + 1) if kernel.cycles < cycles(rungs, n)), None)
        if least:
            # A narrower kernel that is hardly quicker would only be more code to keep in the cache.
            rungs = [Rung(kernel, least), *(rung for rung in rungs if rung.least < least)]
    return rungs


def shares(rungs: Sequence[Rung], blocks: int) -> list[tuple[BlockKernel, int]]:
    """The blocks that each kernel takes, as the generated code deals them out."""
    dealt = []
    for kernel, least in rungs:
        rest = blocks % kernel.lanes
        share = blocks if rest >= least else blocks - rest
        if share:
            dealt.append((kernel, share))
        blocks -= share
    return dealt


def cycles(rungs: Sequence[Rung], blocks: int) -> int:
    return sum(-(-share // kernel.lanes) * kernel.cycles for kernel, share in shares(rungs, blocks))
