"""What each goal of `--optimize` means, across the pools of several strategies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bitslice_gen.contract.options import Optimize
from bitslice_gen.strategies.protocol import Figures
from bitslice_gen.tune.pool import Pool
from bitslice_gen.tune.ranking import Built, Rank, best, by_ram, by_size, by_speed

_BALANCE = 1.15
"""Each function of a balanced build takes at most this many times its cycles in the fastest."""


@dataclass(frozen=True)
class Chooser:
    strategies: Sequence[Sequence[Pool]]
    """Each is searched as it would be alone. It gets to its later pools only if the earlier have no fit."""

    def choose(self, optimize: Optimize, limits: Figures, comfortable: Figures) -> Built | None:
        """`comfortable` is what a balanced build tries to stay within."""
        if optimize is Optimize.SIZE:
            return self.smallest(limits)
        fastest = self._fastest(limits)
        if optimize is Optimize.SPEED or fastest is None:
            return fastest
        room = Figures(*map(min, limits, comfortable))
        quick = [_BALANCE * cycles for cycles in fastest.by_function]
        found = [
            usual.guided(by_size, room, quick, usual.try_for_speed(limits)) for usual, *_ in self.strategies
        ]
        return best([fastest, *found], by_size, room, quick) or self._fastest(room) or self.smallest(limits)

    def smallest(self, limits: Figures) -> Built | None:
        return self._search(lambda pool: pool.smallest(limits), by_size, limits)

    def leanest(self, limits: Figures) -> Built | None:
        """Little RAM in a few tries."""
        return best((pool.leanest(limits) for pools in self.strategies for pool in pools), by_ram, limits)

    def least(self, figure: Literal["flash", "ram"], limits: Figures) -> Built | None:
        """The build with the least of that. Every goal meets it as a limit, and none meets one byte less."""
        found = self.leanest(limits) if figure == "ram" else self.smallest(limits)
        while found:
            tighter = limits._replace(**{figure: getattr(found.figures, figure) - 1})
            if not (less := self.smallest(tighter)):
                break
            found = less
        return found

    def _fastest(self, limits: Figures) -> Built | None:
        return self._search(lambda pool: pool.fastest(limits), by_speed, limits) or self.smallest(limits)

    def _search(self, search: Callable[[Pool], Built | None], rank: Rank, limits: Figures) -> Built | None:
        first_fits = (next(filter(None, map(search, pools)), None) for pools in self.strategies)
        return best(first_fits, rank, limits)
