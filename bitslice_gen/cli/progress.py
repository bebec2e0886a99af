"""Shows progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """A bar for each task on a terminal, and elsewhere a line as each begins."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bars:

        def report(task: str, done: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(escape(task), total=1)
                if not console.is_terminal:
                    click.echo(f"{task}...", err=True)
            bars.update(tasks[task], completed=done)

        yield report
