"""What a user asks of one build."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from bitslice_gen.capi import Operation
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

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_]{{0,{MAX_NAME - 1}}}", self.name):
            raise InputError(
                f"The name {self.name!r} is not a C identifier. Give --name up to {MAX_NAME} ASCII letters, "
                "digits and underscores, with no digit first."
            )
        if self.blocks is not None and not 1 <= self.blocks <= MAX_BLOCKS:
            raise InputError(f"--blocks is {self.blocks}. Give a count from 1 to {MAX_BLOCKS}.")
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
        }
        for flag, given in avr_only.items():
            if given:
                self.require_avr(flag)

    def require_avr(self, flag: str) -> None:
        if self.target != "avr":
            raise InputError(f"{flag} is for --target avr, not {self.target}. Leave it out.")

    @property
    def usual_blocks(self) -> dict[Operation, int]:
        """The operations in their standard order, each with the count at which its cycles are compared."""
        return {each: self.blocks or each.usual_blocks for each in Operation if each in self.operations}
