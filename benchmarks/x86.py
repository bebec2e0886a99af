"""Holds the x86 target to its goals: throughput, the time for two blocks, and the time to compile a file.

Run it on a quiet machine with AVX2. It exits with 1 if a goal is missed.
"""

import os
import sys
import tempfile
from pathlib import Path

from bitslice_gen.bench.x86 import benchmark
from bitslice_gen.description.load import built_in, load
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import unvalidated
from bitslice_gen.support.tools import run_tool

# As multiples of ChaCha20's time per byte.
GOALS = {"present-80": 2.1, "led-128": 4.0, "piccolo-80": 2.1, "rectangle-128": 1.5, "prince": 1.2}
COMPILE_SECONDS = 30


def compile_seconds(cipher: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in unvalidated(load(cipher), read_options("timed", target="x86")).files.items():
            Path(folder, name).write_text(text)
        before = sum(os.times()[2:4])
        run_tool("cc", "-O2", "-c", "timed.c", folder=Path(folder))
        return sum(os.times()[2:4]) - before


def holds(what: str, measured: float, goal: float) -> bool:
    print(
        f"{what:<36} {measured:6.2f}  at most {goal:<4}  {'' if measured <= goal else 'MISSED'}", flush=True
    )
    return measured <= goal


def main() -> int:
    results = benchmark([load(name) for name in GOALS], 1, 1, ["auto"])
    print(f"{results.cpu}: ChaCha20 takes {results.chacha20_per_byte:.3f} ns a byte")
    held = []
    for row in results.throughput:
        cipher = row["cipher"]
        held.append(holds(f"{cipher}, 256 KiB", row["multiple"], GOALS[cipher]))
        if peer := row["peer_two_blocks_multiple"]:
            held.append(holds(f"{cipher}, two blocks", row["two_blocks_multiple"], peer))
    held += [
        holds(f"{name}, seconds to compile", compile_seconds(name), COMPILE_SECONDS) for name in built_in()
    ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
