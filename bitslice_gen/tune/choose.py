"""Picks the build that was asked for. Estimates say which candidates to try, and real builds decide."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from operator import add, mul, sub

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
    figures: Figures
    by_function: tuple[float, ...]


Rank = Callable[[Figures], tuple[float, ...]]


def _by_speed(figures: Figures) -> tuple[float, ...]:
    """A kilobyte must gain a hundredth of the cycles."""
    return figures.cycles * (1 + _KILOBYTE_GAIN * figures.flash / 1024), figures.ram


def _by_size(figures: Figures) -> tuple[float, ...]:
    return figures.flash, figures.cycles, figures.ram


def _by_ram(figures: Figures) -> tuple[float, ...]:
    return figures.ram, figures.flash


class Field:
    """The candidates of one strategy. It is searched alike whether or not others compete with it."""

    def __init__(self, candidates: Sequence[Candidate], build: Callable[[Candidate], Built]) -> None:
        self._candidates = candidates
        self._build = build
        self._built: dict[Candidate, Built] = {}

    def best(self, rank: Rank, limits: Figures, by_function: tuple[float, ...] = ()) -> Built | None:
        """`by_function` limits the cycles of each operation."""
        bounds = (*limits, *by_function)

        def fits(figures: Iterable[float]) -> bool:
            return all(figure <= bound for figure, bound in zip(figures, bounds))

        tries = _PATIENCE
        while True:
            fitting = (built for built in self._built.values() if fits((*built.figures, *built.by_function)))
            leader = min(fitting, key=lambda built: rank(built.figures), default=None)
            tries = min(tries, _TRIES if leader else _PATIENCE) - 1
            worthy = {}
            for candidate in (each for each in self._candidates if each not in self._built):
                expected = self._expected(candidate)
                hope = Figures(*map(mul, expected, _HOPE))
                if fits((*hope, *expected[len(hope) :])) and not (
                    leader and rank(leader.figures) <= rank(hope)
                ):
                    worthy[candidate] = rank(Figures(*expected[: len(hope)]))
            if not worthy or tries < 0:
                return leader
            chosen = min(worthy, key=worthy.__getitem__)
            self._built[chosen] = self._build(chosen)

    def _expected(self, candidate: Candidate) -> list[float]:
        """The estimates, corrected by how far off the built candidate that is most like it turned out."""

        def distance(built: Built) -> float:
            return sum(abs(a - b) / (a + b) for a, b in zip(candidate.estimate, built.candidate.estimate))

        estimates = [*candidate.estimate, *candidate.by_function]
        if not self._built:
            return estimates
        like = min(self._built.values(), key=distance)
        errors = map(
            sub, (*like.figures, *like.by_function), (*like.candidate.estimate, *like.candidate.by_function)
        )
        return list(map(add, estimates, errors))


@dataclass(frozen=True)
class Chooser:
    fields: Sequence[Field]

    def choose(self, optimize: Optimize, limits: Figures, comfortable: Figures) -> Built | None:
        """`comfortable` is what a balanced build tries to stay within."""
        if optimize is Optimize.SIZE:
            return self._best(_by_size, limits)
        fastest = self._best(_by_speed, limits)
        if optimize is Optimize.SPEED or fastest is None:
            return fastest
        room = Figures(*map(min, limits, comfortable))
        quick = tuple(_BALANCE * cycles for cycles in fastest.by_function)
        return (
            self._best(_by_size, room, quick) or self._best(_by_speed, room) or self._best(_by_size, limits)
        )

    def smallest(self, limits: Figures) -> tuple[Built, Built]:
        """The builds with the least flash and the least RAM, each within the other's limit if any is."""
        free = Figures(inf, inf, inf)
        by_flash = self._best(_by_size, free._replace(ram=limits.ram)) or self._best(_by_size, free)
        by_ram = self._best(_by_ram, free._replace(flash=limits.flash)) or self._best(_by_ram, free)
        assert by_flash and by_ram
        return by_flash, by_ram

    def _best(self, rank: Rank, limits: Figures, by_function: tuple[float, ...] = ()) -> Built | None:
        leaders = filter(None, (field.best(rank, limits, by_function) for field in self.fields))
        return min(leaders, key=lambda built: rank(built.figures), default=None)
