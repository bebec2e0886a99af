"""Register allocation: from virtual registers to a checked routine that the machine can run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bitslice_gen.errors import LimitError
from bitslice_gen.targets.avr.allocate.buffer import reserve
from bitslice_gen.targets.avr.allocate.check import check
from bitslice_gen.targets.avr.allocate.colour import Colouring, colour
from bitslice_gen.targets.avr.allocate.costs import ALLOCATABLE, Costs, register_prices
from bitslice_gen.targets.avr.allocate.frame import MAX_SLOTS, enclose
from bitslice_gen.targets.avr.allocate.liveness import pressures
from bitslice_gen.targets.avr.allocate.lower import lower
from bitslice_gen.targets.avr.allocate.park import park
from bitslice_gen.targets.avr.allocate.ranges import cut_at_calls, split_ranges
from bitslice_gen.targets.avr.allocate.result import Allocated
from bitslice_gen.targets.avr.allocate.spill import spill
from bitslice_gen.targets.avr.allocate.steps import Step, flatten
from bitslice_gen.targets.avr.ir import Routine
from bitslice_gen.targets.avr.isa import Y
from bitslice_gen.targets.avr.parts import Part

__all__ = ["Allocated", "allocate"]


def allocate(
    routine: Routine, callees: Mapping[str, Allocated], part: Part, *, byte_price: float, attempt: int = 0
) -> Allocated:
    """Minimises the cycles of the usual call plus `byte_price` for each byte. Attempts try other ways."""
    costs = Costs([block.times for block in routine.blocks], byte_price)
    steps = flatten(routine, {name: callee.clobbers for name, callee in callees.items()})
    colouring = _place(steps, register_prices(steps, routine.exported, costs), costs, attempt)
    lowered = lower(colouring)
    # A copy of a parameter that is returned as it came may share its register, but changes nothing there.
    untouched = set(steps[-1].reads).difference(*(step.writes for step in steps))
    lowered = replace(lowered, written=lowered.written - untouched)
    if lowered.slots > MAX_SLOTS:
        raise _too_many_values(routine, colouring)
    blocks = (replace(block, code=tuple(lowered.code[index])) for index, block in enumerate(routine.blocks))
    allocated = enclose(replace(routine, blocks=tuple(blocks)), lowered, callees, part, costs.calls)
    check(routine, allocated, callees, part)
    return reserve(allocated, routine.buffer, part, costs) if routine.buffer else allocated


def _place(steps: Sequence[Step], prices: Mapping[int, int], costs: Costs, attempt: int) -> Colouring:
    """Does without a frame if it can, since a frame takes Y and some thirty cycles."""
    # The cuts vary the registers from call to call, and so can spoil code that would be shared.
    ranges = split_ranges(steps if attempt % 2 else cut_at_calls(steps))
    # Values may fail to fit although few enough are live at every step. Then more of them are parked.
    most = min(len(ALLOCATABLE), max(pressures(ranges)))
    for registers in (most, most - 1, most - 3):
        parked = park(ranges, registers, costs)
        if parked is None:
            break
        colouring = colour(parked, prices, costs, framed=False, attempt=attempt)
        if not colouring.slots:
            return colouring
    prices = {register: price for register, price in prices.items() if register not in Y}
    return colour(spill(ranges, len(prices), costs), prices, costs, framed=True, attempt=attempt)


def _too_many_values(routine: Routine, colouring: Colouring) -> LimitError:
    live, step = max(zip(colouring.ranges.after, colouring.ranges.steps), key=lambda entry: len(entry[0]))
    return LimitError(
        f"In {routine.name}, {len(live)} bytes are live at once in {routine.blocks[step.block].title!r}, "
        f"and they do not fit the registers and a frame of {MAX_SLOTS} bytes. Use fewer blocks at a time, "
        "or a smaller key or state."
    )
