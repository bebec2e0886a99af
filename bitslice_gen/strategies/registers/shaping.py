"""From variants to plans: which repeats become loops, and which steps become subroutines.

A byte of flash is given a price in cycles, and each choice is then a simple minimum. Say that a step of 60
bytes stands in 12 places, and a call costs 7 cycles and 2 bytes. As a subroutine it saves 636 bytes for 84
cycles, so it becomes one at any price above 0.13. A sweep of prices traces the front of cycles and flash.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import frexp, inf
from typing import NamedTuple

from bitslice_gen.strategies.protocol import INIT_WEIGHT, Figures
from bitslice_gen.strategies.registers.estimates import Estimator, Way
from bitslice_gen.strategies.registers.plan import RegisterPlan, Shape
from bitslice_gen.strategies.registers.steps import Step, Trace
from bitslice_gen.strategies.registers.variants import Variant

_PRICES = [2 ** (power // 2) * (1.5 if power % 2 else 1) for power in range(-22, 22)]
"""In cycles for each pass through a kernel. They span from all unrolled to all shared."""
_SAMPLE = _PRICES[1::7]
_FEW_FUNCTIONS = 2
"""More functions have so many variants that every second price traces the front as well."""
_DOUBT = 1.01
"""Estimates of cycles that differ by less than this may be in the wrong order."""


class Shaped(NamedTuple):
    plan: RegisterPlan
    byte_price: float
    estimate: Figures


def front(variants: Sequence[Variant], estimator: Estimator) -> list[Shaped]:
    """The plans that no other clearly beats.

    A few prices show which variants are any good, and only those are tried at all of them.
    """
    sampled = {each: variant for variant in variants for each in _sweep(variant, _SAMPLE, estimator)}
    promising = dict.fromkeys(sampled[each] for each in _unbeaten(sampled))
    few_functions = all(len(variant.functions) <= _FEW_FUNCTIONS for variant in variants)
    prices = _PRICES if few_functions else _PRICES[::2]
    found = {each.plan: each for variant in promising for each in _sweep(variant, prices, estimator)}
    return _unbeaten(found.values())


def _unbeaten(found: Iterable[Shaped]) -> list[Shaped]:
    """Drops those that another clearly beats on cycles, with no more flash and no more RAM."""
    kept: list[Shaped] = []
    fastest_by_ram: dict[float, float] = {}
    for shaped in sorted(found, key=lambda each: (each.estimate.flash, each.estimate.amortised)):
        cycles, ram = shaped.estimate.amortised, shaped.estimate.ram
        if all(cycles < _DOUBT * other for its_ram, other in fastest_by_ram.items() if its_ram <= ram):
            kept.append(shaped)
            fastest_by_ram[ram] = min(fastest_by_ram.get(ram, inf), cycles)
    return kept


def _sweep(variant: Variant, prices: Sequence[float], estimator: Estimator) -> Iterator[Shaped]:
    runs: dict[Trace, float] = {variant.init: INIT_WEIGHT} if variant.init else {}
    for mode, trace in variant.functions:
        runs[trace] = runs.get(trace, 0) + mode.passes
    scale = 1 << max(mode.usual_blocks for mode, _ in variant.functions).bit_length() - 1
    for price in (scale * each for each in prices):
        shape_of = {trace: estimator.best_shape(trace, price / times) for trace, times in runs.items()}
        modes = [estimator.best_form(mode, price) for mode, _ in variant.functions]
        ways = _best_ways({shape_of[trace]: times for trace, times in runs.items()}, price, estimator)
        plan = RegisterPlan(
            variant.strategy,
            tuple((mode, shape_of[trace]) for mode, (_, trace) in zip(modes, variant.functions)),
            shape_of[variant.init] if variant.init else None,
            variant.init_offset,
            variant.context_bytes,
            outlined=frozenset(step for step, way in ways.items() if way.outlined),
            looped=frozenset(step for step, way in ways.items() if way.looped),
        )
        # The allocator's price is rounded to a power of 16, so that plans can share their routines.
        coarse_price = scale * 16.0 ** (frexp(price / scale)[1] // 4)
        yield Shaped(plan, coarse_price, estimator.plan(plan))


def _best_ways(runs: Mapping[Shape, float], price: float, estimator: Estimator) -> dict[Step, Way]:
    """Each step is written one way everywhere, so that a subroutine serves all its sites.

    A step with one offer is written plainly, and is not listed.
    """
    ways: dict[Step, Way] = {}
    costs: dict[Step, float] = {}
    for steps, offers in estimator.offers(tuple(runs.items())).items():
        best = min(offers, key=lambda each: each.cycles + price * each.flash)
        cost = best.cycles + price * best.flash
        if len(steps) == 1:
            costs[steps[0]] = cost
        if len(offers) > 1 and (len(steps) == 1 or cost < sum(costs[step] for step in steps)):
            ways |= dict.fromkeys(steps, best.way)
    return ways
