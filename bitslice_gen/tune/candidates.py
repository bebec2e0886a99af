"""From outlines to plans. At each of many prices for a byte of flash, every choice is made by cost."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import frexp
from typing import NamedTuple

from bitslice_gen.avr.parts import Part
from bitslice_gen.plan.loops import Shape, shapes
from bitslice_gen.plan.plan import Plan
from bitslice_gen.plan.steps import Step, Trace
from bitslice_gen.tune.outlines import Outline
from bitslice_gen.tune.prices import Bill, Cost, bills, driver_cost, frame_cost

INIT_WEIGHT = 1 / 16
"""`_init` is taken to run once for every 16 calls of each function."""

_DOUBT = 1.01
_PRICES = [2 ** (power // 2) * (1.5 if power % 2 else 1) for power in range(-22, 22)]
"""In cycles for each pass through a kernel. They span from all unrolled to all shared."""


class Figures(NamedTuple):
    cycles: float
    flash: float
    ram: float


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: Plan
    byte_price: float
    """For the allocator. It is rounded coarsely, so that candidates can share their routines."""
    estimate: Figures


def candidates(outlines: Sequence[Outline], part: Part) -> list[Candidate]:
    """A few prices show which outlines are any good, and only those are tried at all of them."""
    sampled = {each: outline for outline in outlines for each in _sweep(outline, _PRICES[1::7], part)}
    good = {sampled[each] for each in _near_the_front(sampled)}
    found = (each for outline in outlines if outline in good for each in _sweep(outline, _PRICES, part))
    return _near_the_front({each.plan: each for each in found}.values())


def _near_the_front(found: Iterable[Candidate]) -> list[Candidate]:
    """Drops those that another clearly beats on cycles, with no more flash and no more RAM."""
    kept: list[Candidate] = []
    fastest: dict[float, float] = {}
    for candidate in sorted(found, key=lambda each: (each.estimate.flash, each.estimate.cycles)):
        cycles, _, ram = candidate.estimate
        if all(cycles < _DOUBT * other for its_ram, other in fastest.items() if its_ram <= ram):
            kept.append(candidate)
            fastest[ram] = min(fastest.get(ram, cycles), cycles)
    return kept


def _sweep(outline: Outline, prices: Sequence[float], part: Part) -> Iterator[Candidate]:
    weights: dict[Trace, float] = {outline.init: INIT_WEIGHT} if outline.init else {}
    for driver, trace in outline.functions:
        weights[trace] = weights.get(trace, 0) + driver.passes
    scale = 1 << max(driver.usual_blocks for driver, _ in outline.functions).bit_length() - 1
    variants = [
        {each: driver_cost(each, part) for each in (driver, replace(driver, compact=True))}
        for driver, _ in outline.functions
    ]
    stack = part.return_bytes + max(driver.blocks * driver.block_words for driver, _ in outline.functions)
    init_frame = (
        frame_cost(max((step.width for step in outline.init.steps), default=0)) if outline.init else Cost()
    )

    for price in (scale * each for each in prices):
        chosen = {trace: _best_shape(trace, price / weight, part) for trace, weight in weights.items()}
        drivers = [min(costs.items(), key=lambda entry: entry[1].at(price)) for costs in variants]
        total, totals = sum((cost for _, cost in drivers), init_frame.times(INIT_WEIGHT)), dict[Step, Bill]()
        for trace, shape in chosen.items():
            loops, steps = bills(shape, part)
            total += loops.times(weights[trace])
            for step, bill in steps.items():
                known = totals.setdefault(step, {})
                for way, (sites, shared) in bill.items():
                    known[way] = known.get(way, (Cost(), 0))[0] + sites.times(weights[trace]), shared

        outlined, looped = [], []
        for step, bill in totals.items():
            way, (sites, shared) = min(
                bill.items(), key=lambda entry: entry[1][0].at(price) + price * entry[1][1]
            )
            total += sites + Cost(0, shared)
            outlined += [step] * way.outlined
            looped += [step] * way.looped
        functions = tuple(
            (driver, chosen[trace]) for (driver, _), (_, trace) in zip(drivers, outline.functions)
        )
        init = chosen[outline.init] if outline.init else None
        plan = Plan(
            functions,
            init,
            outline.init_offset,
            outline.context_bytes,
            frozenset(outlined),
            frozenset(looped),
        )
        yield Candidate(
            plan,
            scale * 16.0 ** (frexp(price / scale)[1] // 4),
            Figures(total.cycles, total.flash, (outline.context_bytes or 0) + stack),
        )


@lru_cache(maxsize=65536)
def _best_shape(trace: Trace, price: float, part: Part) -> Shape:
    def cost(shape: Shape) -> float:
        loops, steps = bills(shape, part)
        ways = (
            (sites.at(price) + price * shared for sites, shared in bill.values()) for bill in steps.values()
        )
        return loops.at(price) + sum(map(min, ways))

    return min(shapes(trace), key=cost)
