"""Measures the S-box search against its goals, by the wall clock. Run it on an idle machine.

.venv/bin/python benchmarks/sbox_search.py [quality] [speed] [proofs] [compiler] [large] [des]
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
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.kernels import kernels
from bitslice_gen.sbox.search import Budget, search
from bitslice_gen.sbox.tables import Table, input_bits, inverse, output_bits, to_hex
from bitslice_gen.support.gf2 import select_bits

COSTS = ("--cost gates", "--cost avr-pair", "--cost avr-pair --free-nots")

# Random permutations, with the result to reach for each cost.
GOALS = {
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
DES = [f"des-s{number}" for number in range(1, 9)]
ANDN = "and,or,xor,not,andn"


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
    for cost, goals in zip(COSTS, zip(*GOALS.values())):
        runs = [run(f"{table} {cost} --time 3 --jobs 1") for table in GOALS]
        total = sum(result["cost"] for result, _, _ in runs)
        verdicts.append(report(f"12 tables, 3 s each, {cost}", total, sum(goals)))
        peak = max(peak, *(megabytes for _, _, megabytes in runs))
    return [*verdicts, report("peak memory, MB", peak, 200)]


def speed() -> list[bool]:
    verdicts = []
    for goal in (Goal("gates"), Goal("avr-pair")):
        began = time.process_time()
        for table in GOALS:
            search(resolve_table(table), goal, Budget(moves=250_000))
        rate = len(GOALS) * 0.25 / (time.process_time() - began)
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


def des() -> list[bool]:
    """Takes 16 minutes."""
    tables, random, verdicts = [resolve_table(name) for name in DES], Random(1), []
    for what, each in (
        ("DES", tables),
        ("DES, bits shuffled", [shuffled(table, random) for table in tables]),
    ):
        costs = [run(f"{to_hex(table)} --gates {ANDN} --time 60 --jobs 1")[0]["cost"] for table in each]
        verdicts.append(report(f"{what}, 60 s each: {' '.join(map(str, costs))}", sum(costs), 362))
    return verdicts


def shuffled(table: Table, random: Random) -> Table:
    """The table with its input bits and its output bits in a random order."""
    inputs, outputs = (random.sample(range(bits), bits) for bits in (input_bits(table), output_bits(table)))
    return tuple(select_bits(table[select_bits(x, inputs)], outputs) for x in range(len(table)))


def large() -> list[bool]:
    verdicts = []
    for gates, least in ((ANDN, 0.5), ("lut3", 0.285)):
        began = time.process_time()
        search(resolve_table(DES[0]), Goal(gates=parse_gate_set(gates)), Budget(moves=2_000_000))
        rate = 2 / (time.process_time() - began)
        verdicts.append(report(f"million moves a second, DES S1, {gates}", rate, least, at_least=True))
    table = to_hex(tuple(Random(1).sample(range(256), 256)))
    for goal in (f"--gates {ANDN}", "--gates lut3", "--gates nand", "--cost depth --gates lut3"):
        result, seconds, megabytes = run(f"{table} {goal} --time 10 --jobs 1")
        what = f"8 random bits, {goal}: {result['cost']}"
        verdicts += [report(f"{what}, seconds", seconds, 12), report(f"{what}, MB", megabytes, 500)]
    return verdicts


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, proofs, compiler, large, des)}
    verdicts = [verdict for name in sys.argv[1:] or parts for verdict in parts[name]()]
    sys.exit(not all(verdicts))
