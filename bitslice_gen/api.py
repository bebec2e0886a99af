"""The public functions that search, compile and measure. Each option means what the command's flag does."""

import json
import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bitslice_gen.avr.parts import find_part
from bitslice_gen.bench.compare import compare
from bitslice_gen.bench.generated import measure_generated
from bitslice_gen.bench.merit import Metrics
from bitslice_gen.bench.own import measure_file
from bitslice_gen.bench.rows import Row
from bitslice_gen.bench.scenarios import find_scenario
from bitslice_gen.build import Build, make_build
from bitslice_gen.errors import InputError
from bitslice_gen.model import CipherSource, TableSource, checked_key, cipher_of, read_table
from bitslice_gen.options import read_options
from bitslice_gen.sbox import tables
from bitslice_gen.sbox.goal import read_goal
from bitslice_gen.sbox.optimise import Request, optimise
from bitslice_gen.sbox.printing import show
from bitslice_gen.sbox.search import Budget, cores


@dataclass(frozen=True)
class Circuit:
    """The best circuit that a search found, verified on every input."""

    table: str
    cost: int
    lower_bound: int
    proved_optimal: bool
    report: Mapping[str, Any] = field(repr=False)
    """What `bsgen sbox --json` prints, with the gates and any AVR code."""


def search_sbox(
    sbox: TableSource,
    *,
    cost: str = "gates",
    inverse: bool = False,
    free_nots: bool = False,
    in_place: bool = False,
    registers: int | None = None,
    gates: str | None = None,
    seconds: float | None = None,
    moves: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    fresh: bool = False,
    prove: bool = False,
) -> Circuit:
    """Searches the cheapest circuit of an S-box, as `bsgen sbox` does."""
    for name, value, least in (("seconds", seconds, 0), ("moves", moves, 0), ("jobs", jobs, 1)):
        if value is not None and not least <= value < math.inf:
            raise InputError(f"{name} is {value!r}. Give a finite number from {least} up.")
    table = tables.inverse(read_table(sbox)) if inverse else read_table(sbox)
    goal = read_goal(cost, free_nots, in_place, registers, gates)
    request = Request(table, goal, Budget(seconds, moves, seed, jobs or cores()), fresh, prove)
    result = optimise(request, warnings.warn, lambda progress, bound: True)
    report = json.loads(show(result, "json", None, {}))
    return Circuit(report["table"], result.cost, result.lower_bound, result.proved_optimal, report)


def compile(
    cipher: CipherSource,
    *,
    target: str = "avr",
    name: str | None = None,
    mcu: str | None = None,
    ops: Iterable[str] | None = None,
    key: bytes | None = None,
    optimize: str = "balanced",
    strategy: str | None = None,
    blocks: int | None = None,
    max_flash: int | None = None,
    max_ram: int | None = None,
    verify: str = "auto",
    export: str | None = None,
    templates: str | os.PathLike[str] | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Build:
    """Compiles and validates a cipher, as `bsgen CIPHER` does.

    `progress` gets the name of each long task, and the fraction of it that is done.
    """
    traced = cipher_of(cipher)
    options = read_options(
        traced.name, name=name, target=target, strategy=strategy, mcu=mcu, ops=ops,
        key=None if key is None else checked_key(key, traced), optimize=optimize, blocks=blocks,
        max_flash=max_flash, max_ram=max_ram, verify=verify, export=export,
    )  # fmt: skip
    folder = None if templates is None else Path(templates)
    return make_build(traced, options, folder, progress or (lambda task, done: None))


def measure(
    cipher: CipherSource,
    scenario: int,
    *,
    mcu: str | None = None,
    optimize: str = "balanced",
    strategy: str | None = None,
    max_flash: int | None = None,
    max_ram: int | None = None,
    code: str | os.PathLike[str] | None = None,
    key: bytes | None = None,
) -> Row:
    """Generates and runs a cipher for AVR, or checks and runs the file `code`, as `bsgen bench` does."""
    traced, work = cipher_of(cipher), find_scenario(scenario)
    options = read_options(
        "cipher", mcu=mcu, optimize=optimize, strategy=strategy, max_flash=max_flash, max_ram=max_ram
    )
    if code is None and key is not None:
        raise InputError("key is the key inside the file `code`. Leave it out.")
    if code is None:
        rows = [measure_generated(traced, work, options)]
    elif options != read_options("cipher", mcu=mcu):
        raise InputError("Only mcu and key apply to the file `code`. Leave out the other options.")
    else:
        secret = None if key is None else checked_key(key, traced)
        rows = measure_file(Path(code), traced, [work], find_part(options.mcu), secret)
    return compare(rows, [], [scenario], Metrics()).rows[0]
