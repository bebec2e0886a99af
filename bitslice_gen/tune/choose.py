"""Picks the build that was asked for. Estimates say which candidates to try, and real builds decide."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from operator import add, le, mul, sub
from typing import Literal

from bitslice_gen.contract.options import Optimize
from bitslice_gen.strategies.registers.candidates import Candidate, Figures

FREE = Figures(inf, inf, inf)

_BALANCE = 1.15
_KILOBYTE_GAIN = 0.01
_LEAST_FLASH = 0.93
"""No real build is below this fraction of its estimate."""
_UNSAVED = 8
"""The most by which a stack stays below its estimate: the words of a state that need no saved register."""
_RUNG = 0.994
_STACK = 80
"""The most by which a stack outgrows its estimate."""
_HOPE = Figures(0.995, 0.98, 0.9)
"""A candidate is worth trying if it would win with these fractions of its corrected estimate."""
_CALL_HOPE = 0.985
"""The same for the cycles of one operation, which the correction fits less well than their sum."""
_TRIES, _PATIENCE = 4, 24
"""The most tries once a candidate has met the limits, and before."""


@dataclass(frozen=True)
class Built:
    candidate: Candidate
    figures: Figures
    by_function: tuple[float, ...]


Tried = dict[Candidate, Built | None]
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


@dataclass(frozen=True)
class Field:
    """Candidates of one kind. Each search starts afresh, so its answer depends on its question alone."""

    candidates: Callable[[], Sequence[Candidate]]
    build: Callable[[Candidate], Built | None]

    def fastest(self, limits: Figures) -> Built | None:
        return _best(self.quickest(limits).values(), by_speed, limits)

    def smallest(self, limits: Figures) -> Built | None:
        """The limit on flash does not steer the tries. Other searches may meet a limit that they miss."""
        return (
            _best([self.least(by_size, limits._replace(flash=inf))], by_size, limits)
            or _best(self.quickest(limits).values(), by_size, limits)
            or self.leanest(limits)
        )

    def leanest(self, limits: Figures) -> Built | None:
        """The limits do not steer the tries, so the RAM that a refusal names can be had."""
        if not any(within(_bound(each), limits) for each in self.candidates()):
            return None
        return _best([self.least(by_ram, FREE)], by_ram, limits)

    def quickest(self, limits: Figures) -> Tried:
        """Branch and bound. It builds the best rung that fits, so more flash never gives slower code."""
        bounds = {each: _bound(each) for each in self._ladder(limits.ram)}
        tried: Tried = {}
        for candidate in sorted(bounds, key=lambda each: by_speed(bounds[each])):
            leader = _best(tried.values(), by_speed, limits)
            if leader and by_speed(leader.figures) <= by_speed(bounds[candidate]):
                break
            if within(bounds[candidate], limits):
                tried[candidate] = self.build(candidate)
        return tried

    def _ladder(self, ram: float) -> list[Candidate]:
        """Leaves out each candidate that gains too little on a smaller one whose RAM is as likely to fit."""
        ladder: list[Candidate] = []
        for candidate in sorted(self.candidates(), key=lambda each: by_size(each.estimate)):
            likely = max(candidate.estimate.ram, ram - _STACK)
            rivals = (each.estimate.cycles for each in ladder if each.estimate.ram <= likely)
            if candidate.estimate.cycles < _RUNG * min(rivals, default=inf):
                ladder.append(candidate)
        return ladder

    def least(self, rank: Rank, limits: Sequence[float], start: Tried | None = None) -> Built | None:
        """A few guided tries, since estimates of size are too loose to bound anything.

        After those of `Figures`, the limits may go on with the cycles of each operation.
        """
        tried = dict(start or {})
        tries = _PATIENCE
        while True:
            leader = _best(tried.values(), rank, limits)
            tries = min(tries, _TRIES if leader else _PATIENCE) - 1
            worthy, known = {}, list(filter(None, tried.values()))
            for candidate in (each for each in self.candidates() if each not in tried):
                expected = _corrected(candidate, known)
                hope = Figures(*map(mul, expected, _HOPE))
                calls = (_CALL_HOPE * cycles for cycles in expected[len(hope) :])
                if within((*hope, *calls), limits) and not (leader and rank(leader.figures) <= rank(hope)):
                    # Long shots come last, lest they use up the tries while the leader is still far off.
                    worthy[candidate] = not within(expected, limits), rank(Figures(*expected[: len(hope)]))
            if not worthy or tries < 0:
                return leader
            chosen = min(worthy, key=worthy.__getitem__)
            tried[chosen] = self.build(chosen)


def _bound(candidate: Candidate) -> Figures:
    cycles, flash, ram = candidate.estimate
    return Figures(cycles, _LEAST_FLASH * flash, ram - _UNSAVED)


def _corrected(candidate: Candidate, known: Sequence[Built]) -> list[float]:
    """The estimates, moved by how far off the built candidate that is most like it turned out."""

    def distance(built: Built) -> float:
        return sum(abs(a - b) / (a + b) for a, b in zip(candidate.estimate, built.candidate.estimate))

    estimates = [*candidate.estimate, *candidate.by_function]
    if not known:
        return estimates
    like = min(known, key=distance)
    errors = map(
        sub, (*like.figures, *like.by_function), (*like.candidate.estimate, *like.candidate.by_function)
    )
    return list(map(add, estimates, errors))


def _best(builds: Iterable[Built | None], rank: Rank, limits: Sequence[float]) -> Built | None:
    fitting = (built for built in builds if built and within((*built.figures, *built.by_function), limits))
    return min(fitting, key=lambda built: rank(built.figures), default=None)


@dataclass(frozen=True)
class Chooser:
    strategies: Sequence[Sequence[Field]]
    """Each is searched as it would be alone. It gets to its later fields only if the earlier have no fit."""

    def choose(self, optimize: Optimize, limits: Figures, comfortable: Figures) -> Built | None:
        """`comfortable` is what a balanced build tries to stay within."""
        if optimize is Optimize.SIZE:
            return self.smallest(limits)
        fastest = self._fastest(limits)
        if optimize is Optimize.SPEED or fastest is None:
            return fastest
        room = Figures(*map(min, limits, comfortable))
        quick = (*room, *(_BALANCE * cycles for cycles in fastest.by_function))
        found = [
            fastest,
            *(first.least(by_size, quick, first.quickest(limits)) for first, *_ in self.strategies),
        ]
        return _best(found, by_size, quick) or self._fastest(room) or self.smallest(limits)

    def smallest(self, limits: Figures) -> Built | None:
        return self._search(lambda field: field.smallest(limits), by_size, limits)

    def leanest(self, limits: Figures) -> Built | None:
        """Little RAM in a few tries."""
        return _best(
            (field.leanest(limits) for fields in self.strategies for field in fields), by_ram, limits
        )

    def least(self, figure: Literal["flash", "ram"], limits: Figures) -> Built | None:
        """The build with the least of that. Every goal meets it as a limit, and none meets one byte less."""
        found = (self.leanest if figure == "ram" else self.smallest)(limits)
        while found and (
            less := self.smallest(limits._replace(**{figure: getattr(found.figures, figure) - 1}))
        ):
            found = less
        return found

    def _fastest(self, limits: Figures) -> Built | None:
        return self._search(lambda field: field.fastest(limits), by_speed, limits) or self.smallest(limits)

    def _search(self, search: Callable[[Field], Built | None], rank: Rank, limits: Figures) -> Built | None:
        return _best(
            (next(filter(None, map(search, fields)), None) for fields in self.strategies), rank, limits
        )
