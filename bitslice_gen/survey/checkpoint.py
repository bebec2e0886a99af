"""Keeps each finished search, so that a survey can be killed at any moment and resumed.

A checkpoint is an SQLite file in the cache folder, named by a digest of the goal and the budget. It is
keyed by table, so the list may be edited between runs, and several surveys may share it at once.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.sbox.circuit import Solution
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.records import decode, encode
from bitslice_gen.sbox.search import Budget
from bitslice_gen.sbox.tables import Table

FORMAT = 1
# What names a file of format 1, in every release. To change one character would orphan users' checkpoints.
_KEY = (
    "(1, '0.1.0', (Goal(cost={goal.cost!r}, free_nots={goal.free_nots}, in_place={goal.in_place}, "
    "registers={goal.registers}, gates={goal.gates}), "
    "Budget(seconds={budget.seconds}, moves={budget.moves}, seed={budget.seed}, walks=1), {only_for!r}))"
)
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS finished (sbox BLOB PRIMARY KEY, solution TEXT) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Checkpoint:
    _database: sqlite3.Connection

    def load(self, table: Table) -> Solution | None:
        """What `save` was given, verified. Raises KeyError if the table is still to be searched."""
        query = "SELECT solution FROM finished WHERE sbox = ?"
        if row := self._database.execute(query, [bytes(table)]).fetchone():
            with suppress(CheckError):
                return None if row[0] is None else decode(table, row[0])
        raise KeyError(table)

    def save(self, table: Table, solution: Solution | None) -> None:
        record = solution and encode(solution)
        self._database.execute("REPLACE INTO finished VALUES (?, ?)", [bytes(table), record])

    def clear(self) -> None:
        """Empties the file rather than removing it, as another survey may have it open."""
        self._database.executescript("DELETE FROM finished; VACUUM;")


def checkpoint_path(goal: Goal, budget: Budget, only_for: str | None) -> Path:
    """`only_for` is the digest of the one list that it serves, if it does not serve all."""
    key = _KEY.format(goal=goal, budget=budget, only_for=only_for or False)
    return user_cache_path("bsgen") / "surveys" / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.sqlite"


@contextmanager
def open_checkpoint(path: Path, warn: Callable[[str], None]) -> Iterator[Checkpoint]:
    """A damaged file is set aside. Where none can be written, the survey goes on without."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _is_sound(path):
            aside = path.replace(path.with_suffix(".damaged"))
            warn(f"The checkpoint cannot be read. It is now {aside}, and the survey starts anew.")
        database = _connect(path)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        warn(f"Cannot keep a checkpoint in {path.parent}: {cause}. This survey will not be able to resume.")
        database = _connect("")
    with closing(database):
        try:
            yield Checkpoint(database)
        except sqlite3.Error as error:
            raise BsgenError(f"Cannot record results: {error}. Check {path.parent}, and resume.") from None


def _connect(path: Path | str) -> sqlite3.Connection:
    """Each statement commits by itself."""
    database = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.executescript(_SCHEMA)
    return database


def _is_sound(path: Path) -> bool:
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database:
        try:
            (format_,) = database.execute("PRAGMA user_version").fetchone()
            return format_ in (0, FORMAT) and database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            return False
