"""Checks that ten times the tables take a survey about ten times as long, and little more memory.

    python benchmarks/survey.py [--tables 1000] [--moves 1000] [--jobs 1]

The budget is small on purpose, so that the survey's own work is not hidden behind the search's.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MOST_TIME_RATIO = 12
MOST_MEMORY_RATIO = 1.25
BSGEN = [sys.executable, "-c", "from bitslice_gen.cli import main; main()"]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str], folder: Path, tables: int) -> Usage:
    output = folder / "ranking.csv"
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    began = time.monotonic()
    with output.open("w") as stream:
        process = subprocess.Popen(command, env=environment, stdout=stream, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    if status or len(output.read_text().splitlines()) != tables + 1:
        sys.exit(f"The survey of {tables} tables failed.")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6)


def survey(tables: int, moves: int, jobs: int) -> Usage:
    """Runs a survey of random permutations, and then again from its checkpoint."""
    rng = random.Random(tables)
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "list.txt")
        path.write_text(
            "".join(f"box{n},{''.join(rng.sample('0123456789ABCDEF', 16))}\n" for n in range(tables))
        )
        command = [*BSGEN, "survey", str(path), "--format=csv", f"--moves={moves}", f"--jobs={jobs}"]
        first, again = (measure(command, path.parent, tables) for _ in range(2))
    print(
        f"{tables:7}{first.seconds:9.1f}{first.cpu_seconds:9.1f}{first.megabytes:9.1f}{again.seconds:11.1f}"
    )
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=1000, help="in the smaller of the two surveys")
    parser.add_argument("--moves", type=int, default=1000, help="for each table")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    print(" tables   wall s    CPU s  peak MB  resumed s")
    small, large = (survey(options.tables * factor, options.moves, options.jobs) for factor in (1, 10))
    time_ratio, memory_ratio = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(f"Ten times the tables: {time_ratio:.1f} times as long, {memory_ratio:.2f} times the memory.")
    if time_ratio > MOST_TIME_RATIO or memory_ratio > MOST_MEMORY_RATIO:
        sys.exit(f"The goals are {MOST_TIME_RATIO} and {MOST_MEMORY_RATIO}.")


if __name__ == "__main__":
    main()
