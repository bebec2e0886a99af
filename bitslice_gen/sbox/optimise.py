"""Closes in on the optimum from both sides: stored results and the search above, proofs below."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox import cache, catalogue
from bitslice_gen.sbox.circuit import Circuit, Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.kernels import standard_goals
from bitslice_gen.sbox.proof.bounds import counting_bound, in_units_of, raise_bound, relaxed
from bitslice_gen.sbox.proof.solver import Certify
from bitslice_gen.sbox.result import Result
from bitslice_gen.sbox.search import Budget, SearchState, improve, too_few_registers
from bitslice_gen.sbox.tables import Table

USUAL_SECONDS = 5
USUAL_PROOF_SECONDS = 60

# The search settles long before a proof does, so it gets the smaller share of the time.
_PROOF_SHARE = 0.75
# Even at the optimal cost, the search goes on this long to break ties.
_TIE_MOVES = 500_000


@dataclass(frozen=True)
class Request:
    table: Table
    goal: Goal
    budget: Budget
    """With no limit: none if this goal has been searched before, or else the usual time."""
    fresh: bool = False
    prove: bool = False
    certify: Certify | None = None
    start: Circuit | None = None
    """A circuit for the table, in gates of any kind, for the search to improve."""


def optimise(request: Request, warn: cache.Warn, carry_on: Callable[[SearchState, int], bool]) -> Result:
    """Works until the budget ends, the bounds meet, or `carry_on`, given progress and bound, says no."""
    table, goal = request.table, request.goal
    goal.check(table)
    stored = cache.Stored() if request.fresh else cache.load(table, warn)
    entry = None if request.fresh else catalogue.find(table)
    shipped = entry.solutions() if entry else []
    known = shipped + stored.solutions
    is_shipped = entry is not None and goal in _goals_of(entry) and bool(goal.best(table, shipped))
    searched = (stored.has_searched(goal) or is_shipped) and not request.start
    if entry and not request.start:
        request = replace(request, start=entry.start())
    # A stored bound comes without its proof.
    known_bound = max(counting_bound(table, goal), 0 if request.certify else stored.bound(relaxed(goal)))

    budget = request.budget
    if budget.seconds is None and budget.moves is None:
        usual = USUAL_PROOF_SECONDS if request.prove else 0 if searched else USUAL_SECONDS
        budget = replace(budget, seconds=usual)
    result, bound = None, known_bound
    for progress, proved in _search_and_prove(request, budget, known):
        bound = max(bound, proved)
        lower_bound = in_units_of(table, goal, bound)
        result = Result(table, goal, progress.best, lower_bound, progress.moves) if progress.best else None
        settled = result and result.proved_optimal and (searched or result.moves >= _TIE_MOVES)
        if not carry_on(progress, lower_bound) or settled:
            break
    if result is None:
        raise too_few_registers(goal)
    if result.lower_bound > result.cost:
        raise CheckError("The lower bound is above the cost of a verified circuit. Please report it.")

    # A search that was cut short before its first move should not pass for one that was made.
    if result.moves and not (searched and result.solution == goal.best(table, known)):
        cache.save_solution(table, goal, result.solution, warn)
    if bound > known_bound:
        cache.save_bound(table, relaxed(goal), bound, warn)
    return result


def _goals_of(entry: catalogue.Entry) -> list[Goal]:
    return [recipe.goal for recipe in entry.recipes] or standard_goals(entry.table)


def _search_and_prove(
    request: Request, budget: Budget, known: list[Solution]
) -> Iterator[tuple[SearchState, int]]:
    """Takes turns between the search and the prover, and yields after each turn."""
    prover: Iterator[int] | None = None
    bound, proving = 0, 0.0

    def best() -> Solution:
        assert progress.best is not None
        return progress.best

    for progress in improve(request.table, request.goal, budget, known, request.start):
        yield progress, bound
        if not request.prove or progress.best is None or progress.spent >= 1:
            continue
        prover = prover or raise_bound(request.table, request.goal, best, request.certify)
        owed = _PROOF_SHARE * progress.seconds - proving
        began = time.monotonic()
        for bound in prover if owed > 0 else ():
            yield progress, bound
            if time.monotonic() - began >= owed:
                break
        proving += time.monotonic() - began
