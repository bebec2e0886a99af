"""What a user asks of one build."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from bitslice_gen.contract.capi import Operation
from bitslice_gen.errors import InputError, unknown
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table

MAX_NAME = 64
MAX_BLOCKS = 2048

# Each target's strategies, with its default first.
STRATEGIES = {
    "avr": ("bitslice", "auto", "table", "bulk", "tiny"),
    "c": ("bitslice", "auto"),
    "x86": ("auto", "bitslice", "table", "vperm"),
}
ALL_STRATEGIES = tuple(dict.fromkeys(name for names in STRATEGIES.values() for name in names))
EXPORTS = ("arduino", "atmel", "felics")

# Code for the Uno's part also runs on the Leonardo and the Mega.
_ARDUINO_MCU = "atmega328p"
_FELICS_OPERATIONS = (Operation.ENCRYPT, Operation.DECRYPT)


class Optimize(StrEnum):
    SPEED = "speed"
    BALANCED = "balanced"
    SIZE = "size"


@dataclass(frozen=True)
class Options:
    name: str
    target: str = "avr"
    strategy: str = ""
    """Left empty, it becomes the target's default."""
    mcu: str = "atmega128"
    operations: tuple[Operation, ...] = tuple(Operation)
    key: bytes | None = field(default=None, repr=False)
    optimize: Optimize = Optimize.BALANCED
    blocks: int | None = None
    max_flash: int | None = None
    max_ram: int | None = None
    circuits: Mapping[Table, Kernel] = field(default_factory=dict)
    require_simavr: bool = False
    export: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_]{{0,{MAX_NAME - 1}}}", self.name):
            raise InputError(
                f"The name {self.name!r} is not a C identifier. Give --name up to {MAX_NAME} ASCII letters, "
                "digits and underscores, with no digit first."
            )
        if f"{self.name}_".startswith("__"):
            raise InputError(f"C reserves symbols such as {self.name}_init for itself. Give another --name.")
        if self.blocks is not None and not (isinstance(self.blocks, int) and 1 <= self.blocks <= MAX_BLOCKS):
            raise InputError(f"--blocks is {self.blocks!r}. Give a count from 1 to {MAX_BLOCKS}.")
        if self.target not in STRATEGIES:
            raise unknown("target", self.target, STRATEGIES)
        strategies = STRATEGIES[self.target]
        object.__setattr__(self, "strategy", self.strategy or strategies[0])
        if self.strategy not in strategies:
            raise InputError(
                f"The target {self.target} has no strategy {self.strategy!r}. "
                f"Choose from {', '.join(strategies)}."
            )
        avr_only = {
            "--mcu": self.mcu != Options.mcu,
            "--blocks": self.blocks is not None,
            "--max-flash": self.max_flash is not None,
            "--max-ram": self.max_ram is not None,
            "--circuit": bool(self.circuits),
            "--verify simavr": self.require_simavr,
            "--export": self.export is not None,
        }
        for flag, given in avr_only.items():
            if given:
                self.require_avr(flag)
        if self.circuits and self.strategy in ("table", "tiny"):
            raise InputError(f"--strategy {self.strategy} looks S-boxes up in tables. Leave out --circuit.")
        if self.export not in (None, *EXPORTS):
            raise unknown("export", str(self.export), EXPORTS)
        if self.export == "felics" and (self.key or set(self.operations) != set(_FELICS_OPERATIONS)):
            raise InputError("FELICS has its own modes and passes its own keys. Leave out --ops and --key.")

    def require_avr(self, flag: str) -> None:
        if self.target != "avr":
            raise InputError(f"{flag} is for --target avr, not {self.target}. Leave it out.")

    @property
    def usual_blocks(self) -> dict[Operation, int]:
        """The operations in their standard order, each with the count at which its cycles are compared."""
        return {each: self.blocks or each.usual_blocks for each in Operation if each in self.operations}


def read_options(
    cipher_name: str,
    *,
    name: str | None = None,
    target: str = "avr",
    strategy: str | None = None,
    mcu: str | None = None,
    ops: str | Iterable[str] | None = None,
    key: bytes | None = None,
    optimize: str = Options.optimize,
    blocks: int | None = None,
    max_flash: int | None = None,
    max_ram: int | None = None,
    verify: str = "auto",
    export: str | None = None,
) -> Options:
    """From values as a user writes them, in Python or on the command line. None takes the default."""
    if optimize not in tuple(Optimize):
        raise unknown("goal to optimize", str(optimize), (each.value for each in Optimize))
    if verify not in ("auto", "simavr"):
        raise unknown("way to verify", str(verify), ("auto", "simavr"))
    for flag, number in {"--max-flash": max_flash, "--max-ram": max_ram}.items():
        if number is not None and not (isinstance(number, int) and number >= 0):
            raise InputError(f"{flag} is {number!r}. Give a whole number that is not negative.")
    usual_mcu = _ARDUINO_MCU if (export, target) == ("arduino", "avr") else Options.mcu
    usual_operations = _FELICS_OPERATIONS if export == "felics" else Options.operations
    options = Options(
        cipher_name.replace("-", "") if name is None else name,
        target,
        strategy or "",
        mcu=usual_mcu if mcu is None else mcu.lower(),
        operations=usual_operations if ops is None else _operations(ops),
        key=key,
        optimize=Optimize(optimize),
        blocks=blocks,
        max_flash=max_flash,
        max_ram=max_ram,
        require_simavr=verify == "simavr",
        export=export,
    )
    if mcu is not None:
        options.require_avr("--mcu")
    return options


def _operations(given: str | Iterable[str]) -> tuple[Operation, ...]:
    text = given if isinstance(given, str) else ",".join(given)
    names = text.lower().replace("_", "-").replace(",", " ").split() or [text]
    for name in names:
        if name not in tuple(Operation):
            raise unknown("operation", name, (each.value for each in Operation))
    return tuple(map(Operation, names))
