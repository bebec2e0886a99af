"""What the compiler asks of the search: a few two-operand kernels for a table, the same on every machine."""

from collections.abc import Callable
from dataclasses import replace

from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.circuit import Kernel, Solution, Step
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.search import Budget, improve
from bitslice_gen.sbox.tables import Table, input_bits

__all__ = ["Kernel", "Step", "kernels"]

_WALKS = 4

_searched: dict[tuple[Table, Goal], list[Solution]] = {}


def kernels(
    table: Table, *, paired: bool, free_nots: bool, progress: Callable[[float], None] | None = None
) -> tuple[Kernel, ...]:
    """The cheapest kernel of all, with one spare register, with two, and in place: cheapest first.

    They come from the catalogue, or else from a search of a fixed number of moves, which reports the
    fraction done to `progress`. The cache of timed searches is never used.
    """
    goal = Goal("avr-pair" if paired else "avr", free_nots)
    solutions = catalogue.shipped(table)
    if not solutions:
        if (table, goal) not in _searched:
            _searched[table, goal] = search_variants(table, goal, [], progress=progress)
        solutions = _searched[table, goal]
    chosen = (variant.best(table, solutions) for variant in variants(table, goal))
    return tuple(sorted(dict.fromkeys(each for each in chosen if isinstance(each, Kernel)), key=goal.score))


def variants(table: Table, goal: Goal) -> dict[Goal, int]:
    """The goals that the compiler chooses among, each with the moves that it usually gets."""
    return {
        goal: 1_200_000,
        replace(goal, registers=input_bits(table) + 1): 500_000,
        replace(goal, registers=input_bits(table) + 2): 200_000,
        replace(goal, in_place=True): 500_000,
    }


def search_variants(
    table: Table,
    goal: Goal,
    known: list[Solution],
    effort: int = 1,
    progress: Callable[[float], None] | None = None,
) -> list[Solution]:
    """`known`, and what is found for each variant of the goal. Each search builds on those before it."""
    found, budgets, done = list(known), variants(table, goal), 0
    for variant, moves in budgets.items():
        budget = Budget(moves=moves * effort, seed=len(found), walks=_WALKS)
        for state in improve(table, variant, budget, found):
            if progress:
                progress((done + state.spent * moves) / sum(budgets.values()))
        found += [state.best] if state.best else []
        done += moves
    return found
