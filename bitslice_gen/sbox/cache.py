"""Keeps what timed searches find and prove, in the user's cache folder.

Each result is a file of its own, named by the hash of its content and never changed. So runs that
overlap cannot overwrite each other, no lock is needed, and damage shows even in a bound.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.sbox.circuit import Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.records import decode, encode
from bitslice_gen.sbox.tables import Table, to_hex
from bitslice_gen.support.files import replace_files

FORMAT = 1

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Stored:
    """What the cache holds for one table."""

    solutions: list[Solution] = field(default_factory=list)
    searched: set[str] = field(default_factory=set)
    bounds: dict[str, int] = field(default_factory=dict)

    def has_searched(self, goal: Goal) -> bool:
        return _key(goal) in self.searched

    def bound(self, goal: Goal) -> int:
        return self.bounds.get(_key(goal), 0)


def load(table: Table, warn: Warn) -> Stored:
    stored = Stored()
    for path in _files(table):
        try:
            content = path.read_bytes()
            if path.stem != _digest(content):
                raise CheckError("its content has changed")
            fields = json.loads(content)
            if (fields["format"], fields["table"]) != (FORMAT, to_hex(table)):
                raise CheckError("it belongs elsewhere")
            goal = str(fields["goal"])
            if "lower_bound" in fields:
                stored.bounds[goal] = max(stored.bounds.get(goal, 0), int(fields["lower_bound"]))
            else:
                stored.solutions.append(decode(table, fields["solution"]))
                stored.searched.add(goal)
        except FileNotFoundError:
            continue  # Another run has just set it aside.
        except (CheckError, OSError, ValueError, KeyError, TypeError) as error:
            cause = error if isinstance(error, CheckError) else "it cannot be read"
            warn(f"The cache file {path} is damaged: {cause}. It is set aside as {path.stem}.damaged.")
            with suppress(OSError):
                path.replace(path.with_suffix(".damaged"))
    return stored


def save_solution(table: Table, goal: Goal, solution: Solution, warn: Warn) -> None:
    _save(table, goal, {"solution": encode(solution)}, warn)


def save_bound(table: Table, goal: Goal, bound: int, warn: Warn) -> None:
    _save(table, goal, {"lower_bound": bound}, warn)


def _save(table: Table, goal: Goal, result: dict[str, object], warn: Warn) -> None:
    text = json.dumps({"format": FORMAT, "table": to_hex(table), "goal": _key(goal), **result}) + "\n"
    try:
        replace_files({_folder(table) / f"{_digest(text.encode())}.json": text})
    except BsgenError:
        warn(f"The result is not cached, because {_folder(table)} cannot be written. Set XDG_CACHE_HOME.")


def _files(table: Table) -> list[Path]:
    try:
        return sorted(_folder(table).glob("*.json"))
    except OSError:
        return []


def _folder(table: Table) -> Path:
    return user_cache_path("bsgen") / f"sbox-{FORMAT}" / _digest(bytes(table))


def _key(goal: Goal) -> str:
    rules = [goal.cost, ",".join(f"{name}={weight}" for name, weight in goal.gates)]
    switches = {
        "free-nots": goal.free_nots,
        "in-place": goal.in_place,
        f"registers={goal.registers}": goal.registers,
    }
    return " ".join([*rules, *(name for name, is_set in switches.items() if is_set)])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
