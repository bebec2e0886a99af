"""Prices cycles and bytes in one integer unit, so that every host makes the same choices."""

from collections.abc import Iterable, Sequence

from bitslice_gen.backend.allocate.steps import FlatStep
from bitslice_gen.backend.ir import MachineBlock, MachineRoutine
from bitslice_gen.backend.isa import Action, Instruction, Isa
from bitslice_gen.backend.operands import Reg
from bitslice_gen.backend.processor import Processor

_CYCLE = 1000


class Tariff:
    """The prices in one routine, as counted on the processor's own sequences."""

    def __init__(self, routine: MachineRoutine, processor: Processor, byte_price: float) -> None:
        self.times = [block.times for block in routine.blocks]
        self.calls = min(self.times[0], self.times[-1])
        """How often the routine itself runs. Its first or its last block may be a loop."""
        self.byte = max(1, round(byte_price * _CYCLE))
        self._timing = processor.timing

        register = Reg(processor.isa.convention.allocatable[0])
        move, access = processor.move(register, register), processor.reload(register, 0, 0)
        save = processor.push(register), processor.pop(register)
        self.move = [self._of(times, move) for times in self.times]
        self.access = [self._of(times, access) for times in self.times]
        """By block. Any load, store, push or pop counts as a reload."""
        self.one_move = self._of(1, move)
        self.save = self._of(self.calls, *save)
        self.moves_per_save = self._timing.of(*save) // self._timing.of(move)

    def _of(self, times: int, *code: Instruction) -> int:
        return times * self._timing.of(*code) * _CYCLE + sum(each.size for each in code) * self.byte

    def of_blocks(self, blocks: Iterable[MachineBlock]) -> int:
        """With every branch taken."""
        total = 0
        for block in blocks:
            branches = sum(each.opcode.action is Action.BRANCH for each in block.instructions)
            total += self._of(block.times, *block.instructions)
            total += block.times * branches * self._timing.taken * _CYCLE
        return total


def register_prices(steps: Sequence[FlatStep], exported: bool, isa: Isa, tariff: Tariff) -> dict[int, int]:
    """What it costs to use each register at all."""
    lost = {variable for step in steps for variable in step.writes}
    preserved, count = isa.convention.preserved(exported), len(isa.registers)

    def price(rank: int, register: int) -> int:
        if register in lost:
            return 0
        if register in preserved:
            return tariff.save
        # A caller might have wanted it, which is worth a fraction of one move.
        return 0 if exported else tariff.one_move * (count + rank) // (2 * count)

    return {register: price(rank, register) for rank, register in enumerate(isa.convention.allocatable)}
