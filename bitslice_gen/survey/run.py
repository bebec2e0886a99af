"""The survey itself: enter the list, then give each table its cost, from the checkpoint or from a search."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from bitslice_gen.errors import InputError
from bitslice_gen.sbox import cache, catalogue
from bitslice_gen.sbox.circuit import Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.search import Budget, too_few_registers
from bitslice_gen.sbox.tables import Table, inverse
from bitslice_gen.survey.candidates import BadLine, read_candidates
from bitslice_gen.survey.checkpoint import checkpoint_path, open_checkpoint
from bitslice_gen.survey.pools import SearchJob, Workers
from bitslice_gen.survey.ranking import Ranking


@dataclass(frozen=True)
class Survey:
    goal: Goal
    budget: Budget
    """For each table."""
    inverse: bool = False
    fresh: bool = False


@dataclass
class Tally:
    """Counts of distinct tables."""

    total: int
    resumed: int = 0
    searched: int = 0
    unsolved: int = 0
    """Those done for which no circuit met the limit on registers."""

    @property
    def done(self) -> int:
        return self.resumed + self.searched


def enter_list(survey: Survey, text: str, ranking: Ranking) -> Iterator[BadLine]:
    """Enters every table that can be searched, and yields the lines that give none."""
    for record in read_candidates(text):
        if isinstance(record, BadLine):
            yield record
            continue
        try:
            table = inverse(record.table) if survey.inverse else record.table
            survey.goal.check(table)
        except InputError as error:
            yield BadLine(record.line, str(error))
        else:
            ranking.enter(replace(record, table=table))


def score_all(
    survey: Survey,
    ranking: Ranking,
    pool: Workers,
    tally: Tally,
    progress: Callable[[], None],
    warn: cache.Warn,
) -> None:
    """Scores the ranking's tables. Each result is in the checkpoint before it is counted as done."""
    goal = survey.goal
    # A fresh survey resumes only itself: its checkpoint is for this list alone, and is cleared at the end.
    path = checkpoint_path(goal, survey.budget, ranking.digest() if survey.fresh else None)

    def known(table: Table) -> list[Solution]:
        return [] if survey.fresh else catalogue.shipped(table) + cache.load(table, warn).solutions

    def score(table: Table, solution: Solution | None) -> None:
        if solution:
            ranking.score(table, solution)
        else:
            tally.unsolved += 1
            warn(f"line {ranking.first_line(table)}: {too_few_registers(goal)}")
        progress()

    with open_checkpoint(path, warn) as checkpoint:

        def jobs() -> Iterator[SearchJob]:
            for table in ranking.tables():
                try:
                    solution = checkpoint.load(table)
                except KeyError:
                    yield SearchJob(table, goal, survey.budget, tuple(known(table)))
                else:
                    tally.resumed += 1
                    score(table, goal.best(table, [solution, *known(table)] if solution else known(table)))

        with closing(pool(jobs())) as results:
            for job, solution in results:
                checkpoint.save(job.table, solution)
                tally.searched += 1
                score(job.table, solution)
        if survey.fresh and tally.done == tally.total:
            checkpoint.clear()
