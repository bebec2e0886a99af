"""Register allocation: from virtual registers to a checked routine that the machine can run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bitslice_gen.avr.allocate.check import check
from bitslice_gen.avr.allocate.colour import colour
from bitslice_gen.avr.allocate.costs import Costs
from bitslice_gen.avr.allocate.frame import MAX_SLOTS, epilogue, prologue
from bitslice_gen.avr.allocate.liveness import live_after, pressures
from bitslice_gen.avr.allocate.lower import Lowering
from bitslice_gen.avr.allocate.park import park
from bitslice_gen.avr.allocate.ranges import split_ranges
from bitslice_gen.avr.allocate.result import Allocated
from bitslice_gen.avr.allocate.spill import spill
from bitslice_gen.avr.allocate.steps import REGISTERS, Step, flatten, instruction_step
from bitslice_gen.avr.ir import Block, Item, Return, Routine
from bitslice_gen.avr.isa import CALL_SAVED, ZERO, Address, Instruction, Reg, Y, ins
from bitslice_gen.avr.parts import Part
from bitslice_gen.errors import LimitError

__all__ = ["Allocated", "allocate"]

# Subroutines all fill the registers in this order, so that together they leave the same ones to their
# callers. Z comes late because callers keep a table pointer in it.
_ORDER = (0, *range(18, 28), 16, 17, *range(2, 16), 30, 31, *Y)


def allocate(
    routine: Routine, callees: Mapping[str, Allocated], part: Part, *, byte_price: float
) -> Allocated:
    """Minimises the cycles of the usual call plus `byte_price` for each byte."""
    costs = Costs([block.times for block in routine.blocks], byte_price)
    preserved = CALL_SAVED if routine.exported else frozenset(Y)
    steps = list(flatten(routine, {name: callee.clobbers for name, callee in callees.items()}))
    given = {variable for step in steps for variable in step.writes if variable < REGISTERS}
    prices = {
        register: 0
        if register in given
        else costs.of(4 * costs.calls, 4)
        if register in preserved
        else 0
        if routine.exported
        else costs.of(1, 2) * (REGISTERS + rank) // (8 * REGISTERS)
        for rank, register in enumerate(_ORDER)
    }
    for steps, after, count, framed in _attempts(steps, costs):
        if framed:
            del prices[Y.low], prices[Y.high]
        places = colour(steps, after, count, prices, costs, framed=framed)
        if max(places) < REGISTERS:
            framed = False
            break

    used = given.union(places[REGISTERS:])
    owned = sorted((r for r in prices if r in used or r not in CALL_SAVED), key=lambda r: r not in used)
    lowering = Lowering(places, owned, framed)
    bodies: list[list[Item]] = [[] for _ in routine.blocks]
    for step, live in zip(steps, after):
        bodies[step.block] += lowering.lower(step, live)
    code = [item for body in bodies for item in body if isinstance(item, Instruction)]

    slots = (
        max(
            (o.offset for i in code for o in i.operands if isinstance(o, Address) and o.pointer == Y),
            default=0,
        )
        if framed
        else 0
    )
    if slots > MAX_SLOTS:
        raise _too_many_values(routine, steps, after)
    written = given.union(*(instruction_step(each, 0).writes for each in set(code))) & {*owned, *given}
    last = routine.blocks[-1].code[-1]
    assert isinstance(last, Return)
    scratch = Reg(
        next((r for r in owned if r not in routine.parameters + last.reads and r not in CALL_SAVED), ZERO)
    )
    if slots:
        written |= {*Y, scratch}
    saved = sorted(preserved.intersection(map(Reg, written)))
    blocks = [replace(block, code=tuple(body)) for block, body in zip(routine.blocks, bodies)]
    if saved:
        note = f"Y points at a frame of {slots} bytes." if slots else ""
        blocks.insert(
            0, Block("Save registers", note, costs.calls, tuple(prologue(saved, slots, scratch, part)))
        )
        blocks.append(
            Block("Restore registers", "", costs.calls, tuple(epilogue(saved, slots, scratch, part)))
        )
    blocks[-1] = replace(blocks[-1], code=(*blocks[-1].code, ins("ret")))
    allocated = Allocated(
        replace(routine, blocks=tuple(blocks)),
        clobbers=frozenset(map(Reg, written)) - preserved - {ZERO},
        stack=part.return_bytes + len(saved) + slots + _deepest(code, callees),
    )
    check(routine, allocated, callees, part)
    return allocated


def _attempts(
    steps: list[Step], costs: Costs
) -> Iterator[tuple[list[Step], list[frozenset[int]], int, bool]]:
    steps, count = split_ranges(steps)
    after = live_after(steps)
    pressure = max(pressures(steps, after))
    if pressure <= len(_ORDER):
        yield steps, after, count, False
    most = min(pressure - 1, len(_ORDER))
    for registers in (most, most - 2):
        if parked := park(steps, registers, costs):
            parked, count = split_ranges(parked)
            yield parked, live_after(parked), count, False
    steps, count = split_ranges(spill(steps, len(_ORDER) - len(Y), costs))
    yield steps, live_after(steps), count, True


def _deepest(code: Sequence[Instruction], callees: Mapping[str, Allocated]) -> int:
    """Pushes and pops nest, and no jump enters or leaves a pair, so one pass in order sees every depth."""
    depth = deepest = 0
    for mnemonic, operands in code:
        depth += (mnemonic == "push") - (mnemonic == "pop")
        deepest = max(deepest, depth + (callees[str(operands[0])].stack if mnemonic == "rcall" else 0))
    return deepest


def _too_many_values(routine: Routine, steps: Sequence[Step], after: Sequence[frozenset[int]]) -> LimitError:
    live, step = max(zip(after, steps), key=lambda entry: len(entry[0]))
    return LimitError(
        f"In {routine.name}, {len(live)} bytes are live at once in {routine.blocks[step.block].title!r}, which "
        f"is more than the registers and a frame of {MAX_SLOTS} bytes hold. Use fewer blocks at a time, or a "
        "smaller key or state."
    )
