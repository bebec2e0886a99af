"""AVR code as selection leaves it and as allocation returns it.

Selection uses virtual registers, which may be assigned many times, and says what it wants moved with
`Copy`. Allocation turns every `Copy`, `Call` and `Return` into instructions.
"""

from dataclasses import dataclass
from typing import NamedTuple

from bitslice_gen.targets.avr.isa import Instruction, Pair, Reg


class Label(NamedTuple):
    name: str


class Copy(NamedTuple):
    """Moves that all happen at once and keep the flags. Those that allocation cannot avoid use `movw`
    where both ends are aligned pairs."""

    targets: tuple[Reg, ...]
    sources: tuple[Reg, ...]


class Call(NamedTuple):
    """Calls a subroutine that takes and leaves its values in the given machine registers."""

    routine: str
    reads: tuple[Reg, ...]
    writes: tuple[Reg, ...]


class Return(NamedTuple):
    """Ends a routine, with its results in the given machine registers."""

    reads: tuple[Reg, ...] = ()


Item = Instruction | Label | Copy | Call | Return


@dataclass(frozen=True)
class Snippet:
    """Straight-line code from words to words, on virtual registers of its own. It may destroy its inputs."""

    inputs: tuple[Reg, ...]
    outputs: tuple[Reg, ...]
    code: tuple[Item, ...]


@dataclass(frozen=True)
class Block:
    """A stretch of a routine under one title, which runs `times` times in the usual call."""

    title: str
    note: str
    times: int
    code: tuple[Item, ...]


class Buffer(NamedTuple):
    """Bytes of the stack that belong to a routine. It gets their address as if that were a parameter."""

    pointer: Pair
    size: int


@dataclass(frozen=True)
class Routine:
    name: str
    exported: bool
    """An exported routine keeps the C calling convention. A subroutine keeps only Y and r1."""
    parameters: tuple[Reg, ...]
    """The machine registers that hold values on entry."""
    blocks: tuple[Block, ...]
    """The last one ends with the only `Return`."""
    buffer: Buffer | None = None
