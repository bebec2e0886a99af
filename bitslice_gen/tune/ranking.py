"""Builds, and the orders in which the goals rank them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from operator import le

from bitslice_gen.contract.machine import RAM_WEIGHT
from bitslice_gen.strategies.protocol import Candidate, Figures
from bitslice_gen.words.ir import Program

FREE = Figures(inf, inf, inf, inf)
"""No limits."""


@dataclass(frozen=True)
class Built:
    """A candidate with the figures that it really has."""

    candidate: Candidate[Program]
    figures: Figures


Rank = Callable[[Figures], tuple[float, ...]]
"""The least is the best."""


def by_balance(figures: Figures) -> tuple[float, ...]:
    """1% more time must save 2% of memory, and a byte of RAM counts as eight of flash."""
    return figures.cycles**2 * (figures.flash + RAM_WEIGHT * figures.ram), figures.init


def by_speed(figures: Figures) -> tuple[float, ...]:
    """A kilobyte must gain a hundredth of the cycles."""
    return figures.amortised * (1 + 0.01 * figures.flash / 1024), figures.ram


def by_size(figures: Figures) -> tuple[float, ...]:
    return figures.flash, figures.amortised, figures.ram


def by_ram(figures: Figures) -> tuple[float, ...]:
    return figures.ram, figures.flash


def within(figures: Iterable[float], limits: Iterable[float]) -> bool:
    return all(map(le, figures, limits))


def best(builds: Iterable[Built | None], rank: Rank, limits: Figures) -> Built | None:
    fitting = (built for built in builds if built and within(built.figures, limits))
    return min(fitting, key=lambda built: rank(built.figures), default=None)
