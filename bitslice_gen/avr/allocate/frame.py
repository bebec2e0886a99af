"""The code that opens and closes a routine: saved registers, and a frame of spill slots at Y."""

from collections.abc import Sequence

from bitslice_gen.avr.isa import SPH, SPL, SREG, ZERO, Instruction, Reg, Y, ins
from bitslice_gen.avr.parts import Part

MAX_SLOTS = 63
"""The largest displacement of `ldd` and `std`."""


def prologue(saved: Sequence[Reg], slots: int, scratch: Reg, part: Part) -> list[Instruction]:
    code = [ins("push", register) for register in saved]
    if not slots:
        return code
    read_sp = [ins("in", Y.low, SPL), ins("in", Y.high, SPH) if _has_sph(part) else ins("clr", Y.high)]
    if _by_pushes(slots, part):
        return [*code, *[ins("push", ZERO)] * slots, *read_sp]
    return [*code, *read_sp, ins("sbiw", Y, slots), *_write_sp(scratch, part)]


def epilogue(saved: Sequence[Reg], slots: int, scratch: Reg, part: Part) -> list[Instruction]:
    if _by_pushes(slots, part):
        release = [ins("pop", Y.low)] * slots
    else:
        release = [ins("adiw", Y, slots), *_write_sp(scratch, part)]
    return [*release, *(ins("pop", register) for register in reversed(saved))]


def _has_sph(part: Part) -> bool:
    return part.ram_end > 0x100


def _by_pushes(slots: int, part: Part) -> bool:
    """Whether a push for each slot is as quick as moving SP."""
    return 2 * slots <= 2 + len(_write_sp(Reg(0), part))


def _write_sp(scratch: Reg, part: Part) -> list[Instruction]:
    if not _has_sph(part):
        return [ins("out", SPL, Y.low)]
    # No interrupt may see SP half written. One more instruction always runs after the I flag is restored.
    code = [ins("in", scratch, SREG), ins("cli"), ins("out", SPH, Y.high), ins("out", SREG, scratch)]
    return [*code, ins("out", SPL, Y.low), *[ins("clr", ZERO)] * (scratch == ZERO)]
