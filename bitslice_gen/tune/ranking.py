"""Builds, and the orders in which the goals rank them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from operator import le

from bitslice_gen.strategies.protocol import Candidate, Figures
from bitslice_gen.words.ir import Program

FREE = Figures(inf, inf, inf)
"""No limits."""

_KILOBYTE_GAIN = 0.01


@dataclass(frozen=True)
class Built:
    """A candidate with the figures that it really has."""

    candidate: Candidate[Program]
    figures: Figures
    by_function: tuple[float, ...]


Rank = Callable[[Figures], tuple[float, ...]]


def by_speed(figures: Figures) -> tuple[float, ...]:
    """A kilobyte must gain a hundredth of the cycles."""
    return figures.cycles * (1 + _KILOBYTE_GAIN * figures.flash / 1024), figures.ram


def by_size(figures: Figures) -> tuple[float, ...]:
    return figures.flash, figures.cycles, figures.ram


def by_ram(figures: Figures) -> tuple[float, ...]:
    return figures.ram, figures.flash


def within(figures: Iterable[float], limits: Iterable[float]) -> bool:
    return all(map(le, figures, limits))


def best(
    builds: Iterable[Built | None], rank: Rank, limits: Figures, call_limits: Sequence[float] = ()
) -> Built | None:
    """`call_limits`, if given, hold the cycles of each operation."""
    fitting = (
        built
        for built in builds
        if built and within(built.figures, limits) and within(built.by_function, call_limits)
    )
    return min(fitting, key=lambda built: rank(built.figures), default=None)
