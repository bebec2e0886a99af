"""Arranges rows as tables, which know nothing of any output format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import cast

from bitslice_gen.bench.merit import Metrics
from bitslice_gen.bench.published import citations, layer_source
from bitslice_gen.bench.rows import MEASURED, STEPS, Row
from bitslice_gen.bench.scenarios import SCENARIOS

SheetCell = str | int | float | None
Record = dict[str, SheetCell]


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Mapping[str, str]
    """By key, the columns that a reader sees. CSV has every key of the records."""
    records: Sequence[Record]
    notes: Sequence[str] = ()
    places: Mapping[str, int] = field(default_factory=dict)
    """The decimals of those columns that do not have one."""


def tables(kind: str, rows: Sequence[Row], least: Mapping[int, Metrics], weights: Metrics) -> list[Sheet]:
    """One for each scenario that has something to show."""
    made = []
    for number, scenario in SCENARIOS.items():
        own = [row for row in rows if row["scenario"] == number]
        if kind == "summary":
            made.append(_summary(scenario.title, own, least.get(number), weights))
        else:
            made.append(_DETAILS[kind](scenario.title.partition(":")[0], own))
    return [table for table in made if table.records]


def _identity(row: Row) -> Record:
    return {key: row[key] for key in ("cipher", "scenario", "source", "variant")}


def _summary(title: str, rows: Sequence[Row], least: Metrics | None, weights: Metrics) -> Sheet:
    notes = list(dict.fromkeys(note for row in rows for note in row["notes"]))
    marks = {note: ascii_lowercase[i % 26] * (1 + i // 26) for i, note in enumerate(notes)}
    records: list[Record] = [
        _identity(row)
        | {key: row[key] for key in ("mcu", "ran_in", "cycles", "cycles_per_byte", "flash", "ram")}
        | {key: row[key] for key in ("static_ram", "stack", "merit")}
        | {f"{step}_cycles": row["steps"][step]["cycles"] if step in row["steps"] else None for step in STEPS}
        | {"notes": " ".join(row["notes"]), "_marks": " ".join(sorted(marks[note] for note in row["notes"]))}
        for row in rows
    ]
    headings = {"cipher": "cipher", "source": "source", "variant": "variant", "cycles": "cycles"}
    headings |= {"cycles_per_byte": "per byte", "flash": "flash", "ram": "RAM", "merit": "merit"}
    runs = dict.fromkeys(f"in {row['ran_in']} on the {row['mcu']}" for row in rows if row["ran_in"])
    lines = [f"Measured {' and '.join(runs)}, with registers saved and the stack counted."] if runs else []
    if least:
        terms = (
            f"{weight:g} x {name} / {best:,}" for name, weight, best in zip(Metrics._fields, weights, least)
        )
        lines.append(f"Merit (FELICS, less is better) = {' + '.join(terms)}.")
    lines += [f"({mark}) {note}" for note, mark in marks.items()]
    sources = {row["source"] for row in rows}
    lines += [f"{name}: {citation}." for name, citation in citations().items() if name in sources]
    return Sheet(title, headings | {"_marks": "notes"}, records, lines, {"merit": 2})


def _steps(name: str, rows: Sequence[Row]) -> Sheet:
    def records() -> Iterator[Record]:
        for row in rows:
            for step in (step for step in STEPS if step in row["steps"]):
                figures = row["steps"][step]
                yield (
                    _identity(row)
                    | {"step": step.replace("_", " ")}
                    | {key: figures[key] for key in ("cycles", "cycles_per_byte", "flash", "stack")}
                    | {"static_ram": row["static_ram"]}
                )

    headings = {key: key for key in ("cipher", "source", "variant", "step", "cycles")}
    headings |= {
        "cycles_per_byte": "per byte",
        "flash": "flash",
        "static_ram": "static RAM",
        "stack": "stack",
    }
    notes = ["A step's flash is all that it reaches, so shared code counts more than once."]
    return Sheet(f"{name}, step by step", headings, list(records()), notes)


def _layers(name: str, rows: Sequence[Row]) -> Sheet:
    records = [_identity(row) | cast(Record, layer) for row in rows for layer in row["layers"]]
    headings = {key: key for key in ("cipher", "variant", "layer", "instructions", "cycles")}
    notes = [
        "Executed instructions, without the key schedule. Per use: for one application to one block.",
        f"Published: per use, in the text of {layer_source()}, for the cipher's own S-box.",
    ]
    headings |= {"per_use": MEASURED + " per use", "published": "published"}
    return Sheet(f"{name}, instructions by layer", headings, records, notes)


def _mnemonics(name: str, rows: Sequence[Row]) -> Sheet:
    records: list[Record] = [
        {**_identity(row), "mnemonic": mnemonic, "instructions": count, "percent": _percent(count, row)}
        for row in rows
        for mnemonic, count in row["mnemonics"].items()
    ]
    headings = {key: key for key in ("cipher", "variant", "mnemonic", "instructions", "percent")}
    notes = ["Executed instructions, without the key schedule."]
    return Sheet(f"{name}, instructions by mnemonic", headings, records, notes)


def _percent(count: int, row: Row) -> float:
    return round(100 * count / sum(row["mnemonics"].values()), 1)


_DETAILS: dict[str, Callable[[str, Sequence[Row]], Sheet]] = {
    "steps": _steps,
    "layers": _layers,
    "mnemonics": _mnemonics,
}
