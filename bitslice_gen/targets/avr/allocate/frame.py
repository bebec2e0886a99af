"""The code that opens and closes a routine: saved registers, and a frame of spill slots at Y."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bitslice_gen.targets.avr.allocate.costs import preserved
from bitslice_gen.targets.avr.allocate.lower import Lowered
from bitslice_gen.targets.avr.allocate.result import Allocated
from bitslice_gen.targets.avr.ir import Block, Routine
from bitslice_gen.targets.avr.isa import SPH, SPL, SREG, ZERO, Instruction, Pair, Reg, Y, ins
from bitslice_gen.targets.avr.parts import Part

MAX_SLOTS = 63
"""The largest displacement of `ldd` and `std`."""


def enclose(
    body: Routine, lowered: Lowered, callees: Mapping[str, Allocated], part: Part, times: int
) -> Allocated:
    """Completes a routine that is called `times` times."""
    slots, scratch, blocks = lowered.slots, lowered.spare, list(body.blocks)
    written = lowered.written | ({*Y, scratch} if slots else set())
    saved = sorted(written & preserved(body.exported))
    if saved:
        note = f"Y points at a frame of {slots} bytes" if slots else ""
        blocks.insert(0, Block("Save registers", note, times, tuple(_prologue(saved, slots, scratch, part))))
        blocks.append(Block("Restore registers", "", times, tuple(_epilogue(saved, slots, scratch, part))))
    blocks[-1] = replace(blocks[-1], code=(*blocks[-1].code, ins("ret")))
    stack = part.return_bytes + len(saved) + slots + _deepest(body, callees)
    return Allocated(replace(body, blocks=tuple(blocks)), written.difference(saved, [ZERO]), stack)


def _deepest(body: Routine, callees: Mapping[str, Allocated]) -> int:
    """No jump enters or leaves the code between a push and its pop, so one pass sees every depth."""
    depth = deepest = 0
    for item in (item for block in body.blocks for item in block.code if isinstance(item, Instruction)):
        if item.mnemonic in ("push", "pop"):
            depth += 1 if item.mnemonic == "push" else -1
            deepest = max(deepest, depth)
        elif item.mnemonic == "rcall":
            deepest = max(deepest, depth + callees[str(item.operands[0])].stack)
    return deepest


def _prologue(saved: Sequence[Reg], slots: int, scratch: Reg, part: Part) -> list[Instruction]:
    code = [ins("push", register) for register in saved]
    if not slots:
        return code
    if _by_pushes(slots, part):
        return [*code, *[ins("push", ZERO)] * slots, *read_sp(Y, part)]
    return [*code, *read_sp(Y, part), ins("sbiw", Y, slots), *write_sp(Y, scratch, part)]


def _epilogue(saved: Sequence[Reg], slots: int, scratch: Reg, part: Part) -> list[Instruction]:
    if _by_pushes(slots, part):
        release = [ins("pop", Y.low)] * slots
    else:
        release = [ins("adiw", Y, slots), *write_sp(Y, scratch, part)]
    return [*release, *(ins("pop", register) for register in reversed(saved))]


def _has_sph(part: Part) -> bool:
    return part.ram_end > 0x100


def _by_pushes(slots: int, part: Part) -> bool:
    """Whether a push for each slot is as quick as moving SP."""
    return 2 * slots <= 2 + len(write_sp(Y, Reg(0), part))


def read_sp(pair: Pair, part: Part) -> list[Instruction]:
    return [ins("in", pair.low, SPL), ins("in", pair.high, SPH) if _has_sph(part) else ins("clr", pair.high)]


def write_sp(pair: Pair, scratch: Reg, part: Part) -> list[Instruction]:
    if not _has_sph(part):
        return [ins("out", SPL, pair.low)]
    # No interrupt may see SP half written. One more instruction always runs after the I flag is restored.
    code = [ins("in", scratch, SREG), ins("cli"), ins("out", SPH, pair.high), ins("out", SREG, scratch)]
    return [*code, ins("out", SPL, pair.low), *[ins("clr", ZERO)] * (scratch == ZERO)]
