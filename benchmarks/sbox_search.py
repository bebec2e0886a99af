"""Measures the S-box search against its goals, by the wall clock. Run it on an idle machine.

.venv/bin/python benchmarks/sbox_search.py [quality] [speed] [proofs] [compiler] [wide]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from bitslice_gen.sbox.catalogue import resolve_table
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.kernels import kernels
from bitslice_gen.sbox.search import Budget, search
from bitslice_gen.sbox.tables import inverse

COSTS = ("--cost gates", "--cost avr-pair", "--cost avr-pair --free-nots")

# Random permutations, with what an untuned prototype of the same walk found in 10 s for each cost.
PROTOTYPE = {
    "853DC147BA9E06F2": (16, 35, 33),
    "5CD3862FB0A49E17": (15, 33, 32),
    "731DE8FAC05926B4": (15, 33, 30),
    "2ECD8147AF90365B": (13, 30, 28),
    "F6B2E0A9758C3D14": (15, 32, 32),
    "1A7BEF24C039586D": (15, 33, 31),
    "F2CD0B317A9564E8": (16, 34, 32),
    "6CD12BA08FE43957": (15, 32, 29),
    "89D17E64F23C0AB5": (16, 34, 32),
    "10B2EFA835D7964C": (15, 32, 30),
    "EF78B63A420DC159": (15, 33, 31),
    "BCFA7E869D235014": (15, 32, 30),
}
DES_S1 = "E04FD7142EF2BD813AA66CCB599503784F1CE882D46921B7F5CB937E3AA0560D"


def run(arguments: str) -> tuple[dict, float, float]:
    """What `bsgen sbox --fresh --json` printed, its seconds, and its peak memory in MB."""
    command = [Path(sys.executable).with_name("bsgen"), "sbox", "--fresh", "--json", *arguments.split()]
    with tempfile.TemporaryDirectory() as cache:
        began, environment = time.monotonic(), os.environ | {"XDG_CACHE_HOME": cache}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child:
            result = json.load(child.stdout)
            usage = os.wait4(child.pid, 0)[2]
    return result, time.monotonic() - began, usage.ru_maxrss / 1024


def report(what: str, measured: float, goal: float, *, at_least: bool = False) -> bool:
    met = measured >= goal if at_least else measured <= goal
    print(
        f"{what:<58}{measured:>8.4g}   {'>=' if at_least else '<='} {goal:<5g}{'' if met else 'MISSED'}",
        flush=True,
    )
    return met


def quality() -> list[bool]:
    verdicts, peak = [], 0.0
    for cost, prototype in zip(COSTS, zip(*PROTOTYPE.values())):
        runs = [run(f"{table} {cost} --time 3 --jobs 1") for table in PROTOTYPE]
        total = sum(result["cost"] for result, _, _ in runs)
        verdicts.append(report(f"12 tables, 3 s each, {cost}", total, sum(prototype)))
        peak = max(peak, *(megabytes for _, _, megabytes in runs))
    return [*verdicts, report("peak memory, MB", peak, 200)]


def speed() -> list[bool]:
    verdicts = []
    for goal in (Goal("gates"), Goal("avr-pair")):
        began = time.process_time()
        for table in PROTOTYPE:
            search(resolve_table(table), goal, Budget(moves=250_000))
        rate = len(PROTOTYPE) * 0.25 / (time.process_time() - began)
        verdicts.append(report(f"million moves a second on one core, {goal.cost}", rate, 1, at_least=True))
    return verdicts


def proofs() -> list[bool]:
    verdicts = []
    for name, gates, limit in (("pride", 8, 10), ("piccolo", 10, 180)):
        result, seconds, _ = run(f"{name} --prove --time {limit}")
        seconds = seconds if result["lower_bound"] == gates else float("inf")
        verdicts.append(report(f"seconds to prove {gates} gates optimal for {name}", seconds, limit))
    return verdicts


def compiler() -> list[bool]:
    table, began = tuple(Random(1).sample(range(16), 16)), time.monotonic()
    for each in (table, inverse(table)):
        for cost in ("avr-pair", "avr"):
            for free_nots in (True, False):
                kernels(each, Goal(cost, free_nots))
    return [report("seconds for all kernels of a new table and its inverse", time.monotonic() - began, 25)]


def wide() -> list[bool]:
    """These have no goal."""
    for name, table in (("Ascon", "ascon"), ("Keccak's chi", "keccak-chi"), ("DES S1", DES_S1)):
        for gates in ("and,or,xor,not", "and,or,xor,not,andn", "lut3"):
            print(
                f"{name}, 10 s, --gates {gates}: {run(f'{table} --gates {gates} --time 10')[0]['cost']}",
                flush=True,
            )
    return []


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, proofs, compiler, wide)}
    verdicts = [verdict for name in sys.argv[1:] or parts for verdict in parts[name]()]
    sys.exit(not all(verdicts))
