"""`bsgen survey`: search and rank many S-boxes."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bitslice_gen.cli.inputs import read_format, warn
from bitslice_gen.cli.sbox import sbox, take_goal
from bitslice_gen.errors import BsgenError, InputError

if TYPE_CHECKING:
    from bitslice_gen.survey.ranking import Ranking
    from bitslice_gen.survey.run import Survey, Tally

_AS_IN_SBOX = {"cost", "inverse", "free_nots", "in_place", "registers", "gates", "jobs", "fresh", "as_json"}
_USUAL_SECONDS = 1.0
_LOG_SECONDS = 1


@click.command("survey", params=[option for option in sbox.params if option.name in _AS_IN_SBOX])
@click.argument("path", metavar="FILE")
@click.option(
    "--time",
    "seconds",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="How long to search each table, on one core. Default: 1.",
)
@click.option(
    "--moves", type=click.IntRange(min=0), metavar="N", help="Give each table N moves, which repeats exactly."
)
@click.option("--seed", type=int, default=0, metavar="N", help="Default: 0.")
@click.option(
    "--rank-by",
    "order",
    type=click.Choice(["cost", "strength"]),
    default="cost",
    help="What comes first; the other breaks ties. Default: cost.",
)
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), help="Default: table.")
@click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster, not on the local cores.")
def survey(path: str, seconds: float | None, moves: int | None, scheduler: str | None, **given: Any) -> None:
    """Search many S-boxes, and rank them by cost and cryptographic strength.

    FILE has one table a line, with or without a name; or it is CSV with a column `table`, or JSON, or -
    for standard input. Bad lines are named and skipped. If the survey is stopped, the same command
    resumes it.
    """
    from bitslice_gen.sbox.search import Budget, cores
    from bitslice_gen.survey.pools import on_cluster, on_cores
    from bitslice_gen.survey.ranking import Ranking
    from bitslice_gen.survey.report import FORMATS
    from bitslice_gen.survey.run import Survey, Tally, score_all

    goal, jobs = take_goal(given), given["jobs"]
    # What is wrong with the goal for the smallest table is wrong for all, and no fault of a line.
    goal.check(tuple(range(8)))
    form = read_format(given["form"], given["as_json"], "table")
    if seconds is not None and not math.isfinite(seconds):
        raise InputError(f"--time is {seconds}. Give a number of seconds for each table.")
    if scheduler is not None and jobs:
        raise InputError("--jobs counts local cores. Leave it out, or leave out --scheduler.")
    if seconds is None and moves is None:
        seconds = _USUAL_SECONDS
    request = Survey(goal, Budget(seconds, moves, given["seed"]), given["inverse"], given["fresh"])
    pool = partial(on_cores, jobs or cores()) if scheduler is None else partial(on_cluster, scheduler, warn)
    # Dask logs a traceback for each failure that it also raises.
    logging.disable()

    with closing(Ranking(goal)) as ranking:
        skipped = _enter(request, path, ranking)
        tally = Tally(ranking.count())
        try:
            with _display(tally) as progress:
                score_all(request, ranking, pool, tally, progress, warn)
        except KeyboardInterrupt:
            click.echo("Interrupted: this ranks the tables that are done.", err=True)
        for line in FORMATS[form](partial(ranking.rows, given["order"])):
            click.echo(line)
    if tally.done < tally.total:
        raise BsgenError(f"Only {_status(tally)}. Run the same command again to resume.")
    click.echo(f"{_status(tally)}; bad lines: {skipped}", err=True)
    if tally.unsolved:
        raise BsgenError(f"No circuit was found for {tally.unsolved} of them. See the warnings above.")


def _enter(request: "Survey", path: str, ranking: "Ranking") -> int:
    """Reads the list into the ranking, and returns the number of bad lines."""
    from bitslice_gen.sbox.reader.source import read_text, source_name
    from bitslice_gen.survey.candidates import MAX_BYTES
    from bitslice_gen.survey.run import enter_list

    skipped = 0
    for bad in enter_list(request, read_text(path, MAX_BYTES), ranking):
        warn(f"line {bad.line} is skipped: {bad.cause}")
        skipped += 1
    if not ranking.count():
        raise InputError(
            f"{source_name(path)} has no table to search. Give one a line, as in name,C56B90AD3EF84712."
        )
    return skipped


def _status(tally: "Tally") -> str:
    return f"{tally.done} of {tally.total} tables done ({tally.searched} searched, {tally.resumed} resumed)"


@contextmanager
def _display(tally: "Tally") -> Iterator[Callable[[], None]]:
    """A bar on a terminal. Elsewhere, a line for each percent, but not more than one a second."""
    if not sys.stderr.isatty():
        logged_at, logged_percent = -math.inf, -1

        def log() -> None:
            nonlocal logged_at, logged_percent
            now, percent = time.monotonic(), 100 * tally.done // tally.total
            if logged_percent < percent < 100 and now - logged_at >= _LOG_SECONDS:
                logged_at, logged_percent = now, percent
                click.echo(_status(tally), err=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(_status(tally), total=tally.total)
        yield lambda: bar.update(task, description=_status(tally), completed=tally.done)
