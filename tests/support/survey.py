"""Runs `bsgen survey` as a user does, in a process of its own and with a cache folder of its own."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

BSGEN = [sys.executable, "-c", "from bitslice_gen.cli import main; main()"]


def random_tables(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.sample("0123456789ABCDEF", 16)) for _ in range(count)]


def counts(stderr):
    """How many tables were searched and how many resumed, by the last report."""
    return tuple(map(int, re.findall(r"(\d+) searched, (\d+) resumed", stderr)[-1]))


def wait_until(condition):
    """The limit only keeps a failing test from hanging."""
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("the condition never came true")


@dataclass(frozen=True)
class Desk:
    folder: Path

    @property
    def checkpoints(self):
        return sorted(self.folder.glob("cache/bsgen/surveys/*.sqlite"))

    def write(self, lines):
        (self.folder / "list.txt").write_text("\n".join(lines), encoding="utf-8")

    @contextmanager
    def start(self, *options):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        command = [*BSGEN, "survey", "list.txt", *map(str, options)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, cwd=self.folder, env=environment, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *options, status=0):
        with self.start(*options) as process:
            return finish(process, status)

    def rows(self, *options):
        return json.loads(self.run("--json", *options)[0])

    def finished(self):
        """How many tables the checkpoints hold."""
        total = 0
        for path in self.checkpoints:
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as database:
                total += database.execute("SELECT count(*) FROM finished").fetchone()[0]
        return total


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == status, stderr
    assert "Traceback" not in stderr, stderr
    return stdout, stderr
