"""Times `bsgen` as a user runs it, and prints the wall time and peak memory of each job beside its goal.

    python benchmarks/compile.py [CIPHER ...]

The goals are for two idle cores. The exit status is 1 if one is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bitslice_gen.description.load import built_in

BSGEN = Path(sys.executable).with_name("bsgen")
MAX_MEGABYTES = 500
USUAL_SECONDS = 20
SECONDS = {"prince": 10, "led": 15, "rectangle": 15, "present": 15, "gift": 15}
NEW_SBOX = "3F0A6C19D4E7B258"
ROUNDS = 30

DESCRIPTION = """
from bitslice_gen import SBox, cat, cipher

S = SBox("C56B90AD3EF84712")

@cipher(block=64, key=80)
def long(x, key):
    for r in range({rounds}):
        x = S(x ^ key[16:]).scatter(lambda i: 16 * (i % 4) + i // 4)
        key = cat(S(key[15:19]), key[:15], key[19:]) ^ r
    return x ^ key[16:]
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """Of the largest process, which may be a tool that bsgen ran."""


def measure(folder: Path, *arguments: str) -> Usage:
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    start = time.perf_counter()
    process = subprocess.Popen([BSGEN, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"bsgen {' '.join(arguments)} failed.")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def jobs(folder: Path, ciphers: list[str]) -> Iterator[tuple[str, Usage, float | None]]:
    """Each job's name, what it used, and its goal in seconds."""
    for words in (["--help"], ["prince", "--help"]):
        yield " ".join(words), min(measure(folder, *words) for _ in range(5)), 0.3
    for name in ciphers:
        yield name, measure(folder, name), SECONDS.get(name.partition("-")[0], USUAL_SECONDS)
    for name in ciphers:
        yield f"{name} --explore", measure(folder, name, "--explore"), 120
    yield f"prince --sbox {NEW_SBOX}", measure(folder, "prince", "--sbox", NEW_SBOX), 60

    goal = None
    for rounds in (ROUNDS, 10 * ROUNDS):
        (folder / "long.py").write_text(DESCRIPTION.format(rounds=rounds))
        usage = measure(folder, "long.py", "--mcu", "atmega1284p")
        yield f"a cipher of {rounds} rounds", usage, goal
        goal = 10 * usage.seconds


def main() -> int:
    print(f"{'bsgen':<32}{'seconds':>9}{'goal':>8}{'MB':>7}{'goal':>6}")
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, (seconds, megabytes), goal in jobs(Path(folder), sys.argv[1:] or list(built_in())):
            missed = seconds > (goal or seconds) or megabytes > MAX_MEGABYTES
            misses += missed
            figures = f"{seconds:>9.2f}{f'{goal:.1f}' if goal else '':>8}{megabytes:>7.0f}{MAX_MEGABYTES:>6}"
            print(f"{name:<32}{figures}{'  missed' * missed}", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
