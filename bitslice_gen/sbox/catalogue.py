"""The S-boxes that bsgen ships, with the best solutions found for them: `sboxes/NAME.json`."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.circuit import Circuit, Solution, as_circuit
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.records import decode
from bitslice_gen.sbox.tables import Table, from_hex, input_bits, to_hex

FOLDER = Path(__file__).parent.parent / "sboxes"
FORMAT = 1

_decoded = cache(decode)


@dataclass(frozen=True)
class Recipe:
    """Stands for `bsgen sbox NAME --fresh --jobs 1 --gates GATES --moves MOVES --seed SEED`."""

    gates: str
    moves: int
    seed: int

    @property
    def goal(self) -> Goal:
        return Goal(gates=parse_gate_set(self.gates))


@dataclass(frozen=True)
class Entry:
    name: str
    table: Table
    effort: dict[str, int]
    """How many times the usual moves a rebuild spends on a goal such as "avr-pair free-nots"."""
    records: tuple[str, ...]
    recipes: tuple[Recipe, ...] = ()
    """A large table has a circuit from each of these, in the place of solutions for the standard goals."""

    def start(self) -> Circuit | None:
        """Where to search on from. A short search would not get from a large table to so good a circuit."""
        return as_circuit(self.solutions()[0], input_bits(self.table)) if self.recipes else None

    def solutions(self) -> list[Solution]:
        try:
            return [_decoded(self.table, record) for record in self.records]
        except CheckError as error:
            raise _damaged(self.name, str(error)) from None

    def to_json(self) -> str:
        fields = {
            "format": FORMAT,
            "inputs": input_bits(self.table),
            "table": to_hex(self.table),
            **({"recipes": [*map(asdict, self.recipes)]} if self.recipes else {"effort": self.effort}),
            "solutions": self.records,
        }
        return json.dumps(fields, indent=2) + "\n"


@cache
def entries(folder: Path = FOLDER) -> dict[str, Entry]:
    """By name. A circuit is verified only when it is asked for, which keeps this quick."""
    return {path.stem: _read(path) for path in sorted(folder.glob("*.json"), key=lambda path: path.stem)}


def find(table: Table) -> Entry | None:
    return next((entry for entry in entries().values() if entry.table == table), None)


def shipped(table: Table) -> list[Solution]:
    """The catalogue's solutions for a table, verified."""
    entry = find(table)
    return entry.solutions() if entry else []


def resolve_table(argument: str) -> Table:
    """The table that a user means by a catalogue name, a table typed in place, a file or `-`."""
    from bitslice_gen.sbox.reader import read_table  # Most builds read no table.

    entry = entries().get(argument.lower())
    return entry.table if entry else read_table(argument, list(entries()))


def _read(path: Path) -> Entry:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] != FORMAT:
            raise _damaged(path.stem, f"it is not in format {FORMAT}")
        table, records = from_hex(fields["table"], fields["inputs"]), tuple(fields.get("solutions", ()))
        recipes = tuple(Recipe(**recipe) for recipe in fields.get("recipes", ()))
        return Entry(path.stem, table, fields.get("effort", {}), records, recipes)
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(path.stem, "it cannot be read") from None


def _damaged(name: str, cause: str) -> CheckError:
    return CheckError(f"The catalogue's entry {name!r} is damaged: {cause}. Install bsgen again.")
