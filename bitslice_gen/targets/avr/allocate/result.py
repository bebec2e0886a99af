"""A routine on machine registers, with what its callers need to know."""

from dataclasses import dataclass

from bitslice_gen.targets.avr.ir import Routine
from bitslice_gen.targets.avr.isa import Reg


@dataclass(frozen=True)
class Allocated:
    routine: Routine
    """The same blocks, between one that saves registers and one that restores them, if any are saved."""
    clobbers: frozenset[Reg]
    """The registers that a call may leave changed, by the routine or by those it calls."""
    stack: int
    """The exact peak in bytes, with the routine's own return address and all that it calls."""
