"""What each goal of `--optimize` means, across the pools of several strategies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bitslice_gen.contract.options import Optimize
from bitslice_gen.strategies.protocol import Figures
from bitslice_gen.tune.pool import Pool
from bitslice_gen.tune.ranking import Built, Rank, best, by_balance, by_ram, by_size, by_speed


@dataclass(frozen=True)
class Chooser:
    strategies: Sequence[Sequence[Pool]]
    """Each is searched as it would be alone."""
    blocks: int = 1
    """How many the usual calls take."""

    def choose(self, optimize: Optimize, limits: Figures) -> Built | None:
        """Whatever limits the smallest build meets, every goal meets."""
        match optimize:
            case Optimize.SPEED:
                found = self._search(lambda pool: pool.fastest(limits), by_speed, limits)
            case Optimize.BALANCED:
                found = best((self._balanced(pools, limits) for pools in self.strategies), by_balance, limits)
            case Optimize.SIZE:
                found = None
        return found or self.smallest(limits)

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

    def _search(self, search: Callable[[Pool], Built | None], rank: Rank, limits: Figures) -> Built | None:
        """A strategy gets to its later pools only if the earlier have no fit."""
        first_fits = (next(filter(None, map(search, pools)), None) for pools in self.strategies)
        return best(first_fits, rank, limits)

    def _balanced(self, pools: Sequence[Pool], limits: Figures) -> Built | None:
        """Later pools run the key schedule for every block. They are not even planned if that cannot pay."""
        leader = None
        for pool in pools:
            if leader:
                usual = leader.figures
                schedule = usual.init / 2  # A guess: the rest of `_init` stores the round keys.
                at_best = usual._replace(cycles=usual.cycles + self.blocks * schedule, ram=0)
                if by_balance(at_best) > by_balance(usual):
                    break
            leader = pool.balanced(limits, leader)
        return leader
