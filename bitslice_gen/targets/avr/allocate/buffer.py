"""Sets a routine's buffer aside on the stack, around all that the routine itself pushes."""

from dataclasses import replace

from bitslice_gen.targets.avr.allocate.costs import Costs
from bitslice_gen.targets.avr.allocate.frame import read_sp, write_sp
from bitslice_gen.targets.avr.allocate.result import Allocated
from bitslice_gen.targets.avr.ir import Block, Buffer, Label
from bitslice_gen.targets.avr.isa import Instruction, Reg, add_to, ins
from bitslice_gen.targets.avr.parts import Part

_SCRATCH = Reg(0)
"""No parameter or result is ever in it."""


def reserve(allocated: Allocated, buffer: Buffer, part: Part, costs: Costs) -> Allocated:
    """Moves SP at once, or by a loop of pushes, which is shorter and slower."""
    routine, (pointer, size) = allocated.routine, buffer

    def at_once(distance: int) -> list[Block]:
        code = (*read_sp(pointer, part), *add_to(pointer, distance), *write_sp(pointer, _SCRATCH, part))
        return [Block("", "", costs.calls, code)]

    def by_loop(mnemonic: str) -> list[Block]:
        top = f".L{routine.name}_{mnemonic}"
        loop = (Label(top), ins(mnemonic, _SCRATCH), ins("dec", pointer.low), ins("brne", top))
        start = ins("ldi", pointer.low, size % 256)
        return [Block("", "", costs.calls, (start,)), Block("", "", costs.calls * size, loop)]

    def cost(blocks: list[Block]) -> int:
        return sum(
            costs.of(block.times * (item.cycles(part) + (item.mnemonic == "brne")), item.size)
            for block in blocks
            for item in block.code
            if isinstance(item, Instruction)
        )

    openings, closings = [at_once(-size)], [at_once(size)]
    if size <= 256:
        openings.append([*by_loop("push"), Block("", "", costs.calls, tuple(read_sp(pointer, part)))])
        closings.append(by_loop("pop"))
    opening, closing = min(openings, key=cost), min(closings, key=cost)
    *body, last = routine.blocks
    blocks = (
        replace(opening[0], title="Reserve a buffer", note=f"{size} bytes"),
        *opening[1:],
        Block("", "", costs.calls, tuple(add_to(pointer, 1))),  # SP points below the last byte pushed.
        *body,
        replace(last, code=last.code[:-1]),
        replace(closing[0], title="Release the buffer"),
        *closing[1:],
        Block("", "", costs.calls, last.code[-1:]),
    )
    clobbers = allocated.clobbers | {*pointer, _SCRATCH}
    return Allocated(replace(routine, blocks=blocks), clobbers, allocated.stack + size)
