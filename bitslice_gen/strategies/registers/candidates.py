"""From outlines to plans. At each of many prices for a byte of flash, every choice is made by cost."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import frexp
from typing import NamedTuple

from bitslice_gen.strategies.kinds import AnyPlan
from bitslice_gen.strategies.registers.estimates import Way, bills, driver_cost, frame_cost
from bitslice_gen.strategies.registers.plan import Plan
from bitslice_gen.strategies.registers.steps import Step, Trace
from bitslice_gen.strategies.registers.variants import Outline
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.words.loops import Shape, shapes

INIT_WEIGHT = 1 / 16
"""`_init` is taken to run once for every 16 calls of each function."""

_DOUBT = 1.01
_FEW_FUNCTIONS = 2
"""More functions have so many outlines that every second price traces the front as well."""
_PRICES = [2 ** (power // 2) * (1.5 if power % 2 else 1) for power in range(-22, 22)]
"""In cycles for each pass through a kernel. They span from all unrolled to all shared."""


class Figures(NamedTuple):
    cycles: float
    flash: float
    ram: float


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: AnyPlan
    byte_price: float
    """For the allocator. It is rounded coarsely, so that candidates can share their routines."""
    estimate: Figures
    by_function: tuple[float, ...]
    """The estimated cycles of each operation's usual call."""


def candidates(outlines: Sequence[Outline], weights: Sequence[float], part: Part) -> list[Candidate]:
    """`weights` says how much the cycles of each operation count.

    A few prices show which outlines are any good, and only those are tried at all of them.
    """
    sampled = {
        each: outline for outline in outlines for each in _sweep(outline, weights, _PRICES[1::7], part)
    }
    good = dict.fromkeys(sampled[each] for each in _near_the_front(sampled, weights))
    prices = _PRICES[:: 1 + (len(weights) > _FEW_FUNCTIONS)]
    found = {each.plan: each for outline in good for each in _sweep(outline, weights, prices, part)}
    return _near_the_front(found.values(), weights)


def _near_the_front(found: Iterable[Candidate], weights: Sequence[float]) -> list[Candidate]:
    """Drops those that another clearly beats on cycles, with no more flash and no more RAM."""
    kept: list[Candidate] = []
    fastest: dict[float, float] = {}
    for candidate in sorted(found, key=lambda each: (each.estimate.flash, each.estimate.cycles)):
        cycles, _, ram = candidate.estimate
        cycles += sum((weight - 1) * each for weight, each in zip(weights, candidate.by_function))
        if all(cycles < _DOUBT * other for its_ram, other in fastest.items() if its_ram <= ram):
            kept.append(candidate)
            fastest[ram] = min(fastest.get(ram, cycles), cycles)
    return kept


def _sweep(
    outline: Outline, weights: Sequence[float], prices: Sequence[float], part: Part
) -> Iterator[Candidate]:
    runs: dict[Trace, float] = {outline.init: INIT_WEIGHT} if outline.init else {}
    for weight, (driver, trace) in zip(weights, outline.functions):
        runs[trace] = runs.get(trace, 0) + weight * driver.passes
    forms = [
        {each: driver_cost(each, part) for each in (driver, replace(driver, compact=True))}
        for driver, _ in outline.functions
    ]
    scale = 1 << max(driver.usual_blocks for driver, _ in outline.functions).bit_length() - 1
    for price in (scale * each for each in prices):
        shape_of = {trace: _best_shape(trace, price / times, part) for trace, times in runs.items()}
        drivers = [
            min(costs, key=lambda each: costs[each].at(price / weight))
            for weight, costs in zip(weights, forms)
        ]
        ways = _best_ways({shape_of[trace]: times for trace, times in runs.items()}, price, part)
        plan = Plan(
            outline.strategy,
            tuple((driver, shape_of[trace]) for driver, (_, trace) in zip(drivers, outline.functions)),
            shape_of[outline.init] if outline.init else None,
            outline.init_offset,
            outline.context_bytes,
            frozenset(step for step, way in ways.items() if way.outlined),
            frozenset(step for step, way in ways.items() if way.looped),
        )
        yield Candidate(plan, scale * 16.0 ** (frexp(price / scale)[1] // 4), *_estimate(plan, part))


def _best_ways(weights: Mapping[Shape, float], price: float, part: Part) -> dict[Step, Way]:
    """Each step is written one way everywhere, so that a subroutine serves all its sites."""
    totals: dict[Step, dict[Way, float]] = {}
    for shape, weight in weights.items():
        for step, bill in bills(shape, part)[1].items():
            total = totals.setdefault(step, {way: price * shared for way, (_, shared) in bill.items()})
            for way, (sites, _) in bill.items():
                total[way] += weight * sites.cycles + price * sites.flash
    return {step: min(total, key=total.__getitem__) for step, total in totals.items()}


@lru_cache(maxsize=4096)
def _estimate(plan: Plan, part: Part) -> tuple[Figures, tuple[float, ...]]:
    runs, shared = {}, {}
    for shape in [*plan.kernels, *filter(None, [plan.init])]:
        runs[shape], steps = bills(shape, part)
        for step, bill in steps.items():
            sites, shared[step] = bill[Way(step in plan.outlined, step in plan.looped)]
            runs[shape] += sites
    modes = [driver_cost(driver, part) for driver, _ in plan.functions]
    each = tuple(
        mode.cycles + driver.passes * runs[shape].cycles
        for mode, (driver, shape) in zip(modes, plan.functions)
    )
    cycles = sum(each)
    flash = sum(cost.flash for cost in [*modes, *runs.values()]) + sum(shared.values())
    flash += sum(map(len, plan.lookup_tables))
    if plan.init:
        frame = frame_cost(max((step.width for step in plan.init.trace.steps), default=0))
        cycles, flash = cycles + INIT_WEIGHT * (frame + runs[plan.init]).cycles, flash + frame.flash
    stack = part.return_bytes + max(driver.blocks * driver.block_words for driver, _ in plan.functions)
    return Figures(cycles, flash, (plan.context_bytes or 0) + stack), each


@lru_cache(maxsize=65536)
def _best_shape(trace: Trace, price: float, part: Part) -> Shape:
    def cost(shape: Shape) -> float:
        return sum([min([cycles + price * flash for cycles, flash in ways]) for ways in _terms(shape, part)])

    return min(shapes(trace), key=cost)


@lru_cache(maxsize=4096)
def _terms(shape: Shape, part: Part) -> list[list[tuple[float, int]]]:
    """The cycles and the flash of the loops, and of each way to write each step."""
    loops, steps = bills(shape, part)
    ways = (
        [(sites.cycles, sites.flash + shared) for sites, shared in bill.values()] for bill in steps.values()
    )
    return [[(loops.cycles, loops.flash)], *ways]
