"""The one interface behind which the interpreter and simavr stand: call a function from a given state."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Protocol

from bitslice_gen.errors import CheckError
from bitslice_gen.targets.avr.parts import Part

ADDRESS_SPACE = 0x10000

# I/O addresses, as `in` and `out` take them.
SPL, SPH, SREG = 0x3D, 0x3E, 0x3F

# The flags of SREG.
C, Z, N, V, S, H, T, I = (1 << bit for bit in range(8))  # noqa: E741


class CrashError(CheckError):
    """A call did not return. The message continues a sentence whose subject is the function."""


@dataclass(frozen=True)
class State:
    registers: bytes
    sreg: int
    sp: int
    ram: bytes
    """From the part's `ram_start`."""


@dataclass(frozen=True)
class Outcome:
    state: State
    cycles: int
    """From entry through `ret`."""
    stack: int
    """The peak, with the return address. An `out` may see SP half written, so what it sees is left out."""
    written: Set[int]
    """The interpreter sees every store; simavr only those that change a byte."""


class Machine(Protocol):
    """An object file, loaded into a part."""

    @property
    def name(self) -> str: ...

    @property
    def part(self) -> Part: ...

    @property
    def flash(self) -> int:
        """The object's text plus data."""

    @property
    def static_ram(self) -> int:
        """The bytes at the start of RAM that are the object's own. A call ignores what `state` has there."""

    @property
    def capacity(self) -> int:
        """The most RAM that a call's buffers and stack can take. The interpreter's exceeds the part's."""

    def call(self, symbol: str, arguments: Sequence[int], state: State, limit: int) -> Outcome:
        """Passes 16-bit arguments as avr-gcc does, pushes a return address and runs until it is reached.

        Raises CrashError if the code crashes or takes more than `limit` cycles.
        """


def argument_registers(count: int) -> slice:
    """Arguments fill register pairs from r25:r24 downward."""
    return slice(26 - 2 * count, 26)


def runaway(limit: int) -> CrashError:
    return CrashError(f"does not return within {limit:,} cycles")
