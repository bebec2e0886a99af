"""Picks the build that was asked for. Estimates say which candidates to try, and real builds decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from operator import mul

from bitslice_gen.avr.assemble import Assembly
from bitslice_gen.options import Optimize
from bitslice_gen.tune.candidates import Candidate, Figures

_BALANCE = 1.15
_KILOBYTE_GAIN = 0.01
_TRIES = 5
"""The most candidates that are built for one question, once one has met its limits."""
_PATIENCE = 24
"""The most that are built in search of one that does."""
_HOPE = Figures(0.995, 0.98, 0.9)
"""A candidate is worth building if it would win with these fractions of its expected figures."""


@dataclass(frozen=True)
class Built:
    candidate: Candidate
    assembly: Assembly
    figures: Figures


Rank = Callable[[Figures], tuple[float, ...]]


def _by_speed(figures: Figures) -> tuple[float, ...]:
    """A kilobyte must gain a hundredth of the cycles."""
    return figures.cycles * (1 + _KILOBYTE_GAIN * figures.flash / 1024), figures.ram


def _by_size(figures: Figures) -> tuple[float, ...]:
    return figures.flash, figures.cycles, figures.ram


def _by_ram(figures: Figures) -> tuple[float, ...]:
    return figures.ram, figures.flash


class Chooser:
    def __init__(self, candidates: Sequence[Candidate], build: Callable[[Candidate], Built]) -> None:
        self._candidates = candidates
        self._build = build
        self._built: dict[Candidate, Built] = {}

    def choose(self, optimize: Optimize, limits: Figures, comfortable: Figures) -> Built | None:
        """`comfortable` is what a balanced build tries to stay within."""
        if optimize is Optimize.SIZE:
            return self._best(_by_size, limits)
        fastest = self._best(_by_speed, limits)
        if optimize is Optimize.SPEED or fastest is None:
            return fastest
        room = Figures(*map(min, limits, comfortable))
        quick = room._replace(cycles=_BALANCE * fastest.figures.cycles)
        return self._best(_by_size, quick) or self._best(_by_speed, room) or self._best(_by_size, limits)

    def smallest(self, limits: Figures) -> tuple[Built, Built]:
        """The builds with the least flash and the least RAM, each within the other's limit if any is."""
        free = Figures(inf, inf, inf)
        by_flash = self._best(_by_size, free._replace(ram=limits.ram)) or self._best(_by_size, free)
        by_ram = self._best(_by_ram, free._replace(flash=limits.flash)) or self._best(_by_ram, free)
        assert by_flash and by_ram
        return by_flash, by_ram

    def _best(self, rank: Rank, limits: Figures) -> Built | None:
        def fits(figures: Figures) -> bool:
            return all(figure <= limit for figure, limit in zip(figures, limits))

        tries = _PATIENCE
        while True:
            fitting = (built for built in self._built.values() if fits(built.figures))
            leader = min(fitting, key=lambda built: rank(built.figures), default=None)
            tries = min(tries, _TRIES if leader else _PATIENCE) - 1
            expected = {each: self._expected(each) for each in self._candidates if each not in self._built}
            hopes = {each: Figures(*map(mul, figures, _HOPE)) for each, figures in expected.items()}
            worthy = [
                each
                for each, hope in hopes.items()
                if fits(hope) and not (leader and rank(leader.figures) <= rank(hope))
            ]
            if not worthy or tries < 0:
                return leader
            chosen = min(worthy, key=lambda each: rank(expected[each]))
            self._built[chosen] = self._build(chosen)

    def _expected(self, candidate: Candidate) -> Figures:
        """The estimate, corrected by how far off the built candidate that is most like it turned out."""
        estimate = candidate.estimate

        def distance(built: Built) -> float:
            return sum(abs(a - b) / (a + b) for a, b in zip(estimate, built.candidate.estimate))

        if not self._built:
            return estimate
        like = min(self._built.values(), key=distance)
        return Figures(*(a + real - b for a, real, b in zip(estimate, like.figures, like.candidate.estimate)))
