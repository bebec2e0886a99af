"""Shows progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import click

_Report = Callable[[str, float], None]


def progress_bars() -> AbstractContextManager[_Report]:
    """A bar for each task on a terminal, and elsewhere a line as each begins."""
    if sys.stderr.isatty():
        return _bars()
    announce = cache(lambda task: click.echo(f"{task}...", err=True))
    return nullcontext(lambda task, done: announce(task))


@contextmanager
def _bars() -> Iterator[_Report]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar_of = cache(lambda task: bars.add_task(escape(task), total=1))
        yield lambda task, done: bars.update(bar_of(task), completed=done)
