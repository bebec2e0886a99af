"""Finds the best of many candidates in few builds. Estimates say which to try, and real figures decide.

Say that three candidates are estimated at 900, 1,000 and 1,200 cycles. The first is built and takes 1,050, so
the second is built too, and takes 1,010. The third cannot beat that, and is never built.

Estimates of size are too loose to end a search in that way. There each build corrects the estimates of the
candidates like it, and the search gets a few tries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from operator import mul

from bitslice_gen.strategies.protocol import Candidate, Estimate, Figures
from bitslice_gen.tune.ranking import FREE, Built, Rank, best, by_ram, by_size, by_speed, within
from bitslice_gen.words.ir import Program

# These margins are guesses, fitted to the built-in ciphers. A wrong one may cost a better build, but it never
# breaks a limit.
_LEAST_FLASH = 0.93
"""The least fraction of its estimate that a build's flash is expected to be."""
_STACK_BELOW, _STACK_ABOVE = 8, 80
"""The bytes by which a stack is expected to differ from its estimate, at the most."""
_WORTHWHILE = 0.994
"""A candidate must take less than this fraction of a smaller one's cycles."""
_LUCK, _CALL_LUCK = Figures(0.995, 0.98, 0.9), 0.985
"""The fractions of its corrected estimate that a lucky build takes, in all and in one operation's cycles."""
_TRIES, _PATIENCE = 4, 24
"""The most tries once a candidate has met the limits, and before."""

Tried = dict[Candidate[Program], Built | None]


@dataclass(frozen=True)
class Pool:
    """Candidates of one kind. Each search starts afresh, so its answer depends on its question alone."""

    estimates: Callable[[], dict[Candidate[Program], Estimate]]
    build: Callable[[Candidate[Program]], Built | None]

    def fastest(self, limits: Figures) -> Built | None:
        return best(self.try_for_speed(limits).values(), by_speed, limits)

    def smallest(self, limits: Figures) -> Built | None:
        """The limit on flash does not steer the tries. Other searches may meet a limit that they miss."""
        return (
            best([self.guided(by_size, limits._replace(flash=inf))], by_size, limits)
            or best(self.try_for_speed(limits).values(), by_size, limits)
            or self.leanest(limits)
        )

    def leanest(self, limits: Figures) -> Built | None:
        """The limits do not steer the tries, so the RAM that a refusal names can be had."""
        if not any(within(_at_best(each.figures), limits) for each in self.estimates().values()):
            return None
        return best([self.guided(by_ram, FREE)], by_ram, limits)

    def try_for_speed(self, limits: Figures) -> Tried:
        """Builds candidates in order of promise, until none is left that could win."""
        promise = {each: _at_best(figures) for each, figures in self._worthwhile(limits.ram).items()}
        tried: Tried = {}
        for candidate in sorted(promise, key=lambda each: by_speed(promise[each])):
            leader = best(tried.values(), by_speed, limits)
            if leader and by_speed(leader.figures) <= by_speed(promise[candidate]):
                break
            if within(promise[candidate], limits):
                tried[candidate] = self.build(candidate)
        return tried

    def guided(
        self, rank: Rank, limits: Figures, call_limits: Sequence[float] = (), start: Tried | None = None
    ) -> Built | None:
        """The best of a few tries, each of the candidate that the builds so far make look best."""
        tried, tries_left = dict(start or {}), _PATIENCE
        while True:
            leader = best(tried.values(), rank, limits, call_limits)
            tries_left = min(tries_left, _TRIES if leader else _PATIENCE) - 1
            known, prospects = list(filter(None, tried.values())), {}
            for candidate in (each for each in self.estimates() if each not in tried):
                expected, calls = self._corrected(candidate, known)
                lucky, lucky_calls = Figures(*map(mul, expected, _LUCK)), [_CALL_LUCK * n for n in calls]
                may_fit = within(lucky, limits) and within(lucky_calls, call_limits)
                if may_fit and (leader is None or rank(lucky) < rank(leader.figures)):
                    # Long shots come last, lest they use up the tries while the leader is still far off.
                    is_long_shot = not (within(expected, limits) and within(calls, call_limits))
                    prospects[candidate] = is_long_shot, rank(expected)
            if not prospects or tries_left < 0:
                return leader
            chosen = min(prospects, key=prospects.__getitem__)
            tried[chosen] = self.build(chosen)

    def _worthwhile(self, ram: float) -> dict[Candidate[Program], Figures]:
        """Leaves out each candidate that gains too little on a smaller one whose RAM is as likely to fit.

        The limit on flash has no say in this, so more flash never gives slower code.
        """
        kept: dict[Candidate[Program], Figures] = {}
        for candidate, (figures, _) in sorted(self.estimates().items(), key=lambda item: by_size(item[1][0])):
            likely_to_fit = max(figures.ram, ram - _STACK_ABOVE)
            rivals = (each.cycles for each in kept.values() if each.ram <= likely_to_fit)
            if figures.cycles < _WORTHWHILE * min(rivals, default=inf):
                kept[candidate] = figures
        return kept

    def _corrected(self, candidate: Candidate[Program], known: Sequence[Built]) -> Estimate:
        """Its estimate, moved by how far off the built candidate that is most like it turned out."""
        estimates = self.estimates()
        own = estimates[candidate]
        if not known:
            return own

        def distance(built: Built) -> float:
            return sum(abs(a - b) / (a + b) for a, b in zip(own.figures, estimates[built.candidate].figures))

        def moved(values: Sequence[float], real: Sequence[float], guessed: Sequence[float]) -> list[float]:
            return [value + (actual - guess) for value, actual, guess in zip(values, real, guessed)]

        like = min(known, key=distance)
        guess = estimates[like.candidate]
        return Estimate(
            Figures(*moved(own.figures, like.figures, guess.figures)),
            tuple(moved(own.by_function, like.by_function, guess.by_function)),
        )


def _at_best(estimate: Figures) -> Figures:
    return Figures(estimate.cycles, _LEAST_FLASH * estimate.flash, estimate.ram - _STACK_BELOW)
