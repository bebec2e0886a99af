"""`bsgen CIPHER --explore`: prints the builds that no other beats in cycles, flash and RAM together."""

import json

import click

from bitslice_gen.bench.formats import Record, Sheet, show
from bitslice_gen.cli.progress import progress_bars
from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.driver.explore import explore

_FORMAT = 1
_HEADINGS = {"cycles": "cycles", "flash": "flash", "ram": "RAM", "strategy": "strategy", "flags": "flags"}
_NOTES = (
    "Cycles are those of one usual call of each operation. RAM is the context and the stack.",
    "To get a build, put its flags in the place of --explore.",
)


def print_front(cipher: Cipher, options: Options, as_json: bool) -> None:
    with progress_bars() as progress:
        points = explore(cipher, options, progress)
    records: list[Record] = [
        {
            "format": _FORMAT,
            "cycles": point.cycles,
            "flash": point.flash,
            "ram": point.ram,
            "strategy": point.options.strategy,
            "flags": _flags(point.options),
        }
        for point in points
    ]
    table = Sheet(f"{cipher.title} for {options.mcu}: the Pareto front", _HEADINGS, records, _NOTES)
    click.echo(json.dumps(records, indent=2) if as_json else show([table], "text").rstrip())


def _flags(options: Options) -> str:
    chosen = {
        "--strategy": options.strategy,
        "--optimize": options.optimize,
        "--max-flash": options.max_flash,
        "--max-ram": options.max_ram,
    }
    return " ".join(f"{flag} {value}" for flag, value in chosen.items() if value is not None)
