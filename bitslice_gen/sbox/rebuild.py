"""Searches the catalogue's circuits again from nothing but their tables: `make catalogue`."""

from dataclasses import replace

import click

from bitslice_gen.errors import unknown
from bitslice_gen.files import replace_files
from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.circuit import Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.kernels import search_variants, variants
from bitslice_gen.sbox.records import encode
from bitslice_gen.sbox.search import Budget, search

_GATE_MOVES = 1_000_000


def rebuilt(entry: catalogue.Entry) -> catalogue.Entry:
    """The entry with the best solution for each standard goal. The budgets are in moves, so it repeats."""
    found: list[Solution] = []
    goals: list[Goal] = []
    for free_nots in (False, True):
        gates = Goal("gates", free_nots)
        found.append(search(entry.table, gates, Budget(moves=_GATE_MOVES * entry.effort, walks=2), found))
        goals.append(gates)
        for goal in (Goal("avr-pair", free_nots), Goal("avr", free_nots)):
            found = search_variants(entry.table, goal, found, entry.effort)
            goals += variants(entry.table, goal)
    best = (goal.best(entry.table, found) for goal in goals)
    return replace(entry, records=tuple(dict.fromkeys(encode(each) for each in best if each)))


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Rebuild the entries NAMES, or all of them."""
    entries = catalogue.entries()
    for name in names or entries:
        if name not in entries:
            raise click.UsageError(str(unknown("S-box", name, entries)))
        replace_files({catalogue.FOLDER / f"{name}.json": rebuilt(entries[name]).to_json()})
        click.echo(name, err=True)


if __name__ == "__main__":
    main()
