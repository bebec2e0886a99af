"""Encloses a routine's body in the code for its saved registers, its frame and its buffer."""

from collections.abc import Mapping
from dataclasses import replace

from bitslice_gen.backend.allocate.lower import LoweredBody
from bitslice_gen.backend.allocate.tariff import Tariff
from bitslice_gen.backend.count import pushed_bytes
from bitslice_gen.backend.ir import Allocated, MachineBlock, MachineRoutine, StackBuffer
from bitslice_gen.backend.isa import Action
from bitslice_gen.backend.processor import Processor


def enclose(
    body: MachineRoutine,
    lowered: LoweredBody,
    callees: Mapping[str, Allocated],
    processor: Processor,
    times: int,
) -> Allocated:
    """Completes a routine that is called `times` times."""
    isa, convention = processor.isa, processor.isa.convention
    slots, spare, written, blocks = lowered.slots, lowered.spare, lowered.written, list(body.blocks)
    if slots:
        written = written.union(convention.frame_pointer, [] if spare is None else [spare])
    saved = sorted(written & convention.preserved(body.exported))
    if saved or slots:
        note, prologue, epilogue = processor.frame(saved, slots, spare)
        blocks.insert(0, MachineBlock("Save registers", note, times, tuple(prologue)))
        blocks.append(MachineBlock("Restore registers", "", times, tuple(epilogue)))
    blocks[-1] = replace(blocks[-1], code=(*blocks[-1].code, isa.shortest(Action.RETURN)()))
    set_aside = convention.return_bytes + (len(saved) + slots) * isa.word_bytes
    stack = set_aside + pushed_bytes(body, lambda name: callees[name].stack, isa)
    return Allocated(replace(body, blocks=tuple(blocks)), written.difference(saved), stack, tuple(saved))


def reserve(allocated: Allocated, buffer: StackBuffer, processor: Processor, tariff: Tariff) -> Allocated:
    """Sets the buffer aside around all that the routine itself pushes."""
    routine = allocated.routine
    ways = processor.buffer(buffer, routine.name, tariff.calls)
    opening, closing = min(ways.openings, key=tariff.of_blocks), min(ways.closings, key=tariff.of_blocks)
    *body, last = routine.blocks
    blocks = (
        replace(opening[0], title="Reserve a buffer", note=f"{buffer.size} bytes"),
        *opening[1:],
        *body,
        replace(last, code=last.code[:-1]),
        replace(closing[0], title="Release the buffer"),
        *closing[1:],
        MachineBlock("", "", tariff.calls, last.code[-1:]),
    )
    clobbers = allocated.clobbers | ways.clobbers
    return Allocated(
        replace(routine, blocks=blocks), clobbers, allocated.stack + buffer.size, allocated.saved
    )
