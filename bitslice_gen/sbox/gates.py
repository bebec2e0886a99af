"""The kinds of gate, by name, and what each computes."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    arity: int
    function: int
    """The truth table: bit a + 2b + 4c is the result on operands a, b and c."""

    def apply(self, operands: Sequence[int], ones: int) -> int:
        """The result on truth tables, of which `ones` is the constant 1."""
        result = 0
        for row in range(1 << self.arity):
            term = ones * (self.function >> row & 1)
            for position, operand in enumerate(operands):
                term &= operand if row >> position & 1 else ~operand
            result |= term
        return result

    @property
    def is_linear(self) -> bool:
        """Whether it is a sum of operands, complemented or not."""
        sums = (0x00, 0xAA, 0xCC, 0x66, 0xF0, 0x5A, 0x3C, 0x96)
        return self.function in sums or self.function ^ 0xFF in sums


PLAIN = {
    "and": Kind(2, 0x88),
    "or": Kind(2, 0xEE),
    "xor": Kind(2, 0x66),
    "not": Kind(1, 0x55),
    "nand": Kind(2, 0x77),
    "nor": Kind(2, 0x11),
    "xnor": Kind(2, 0x99),
    "andn": Kind(2, 0x44),  # ~a & b, as on x86
    "orn": Kind(2, 0xDD),  # ~a | b
}

NOTATION = {
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "not": "~{}",
    "nand": "~({} & {})",
    "nor": "~({} | {})",
    "xnor": "~({} ^ {})",
    "andn": "~{} & {}",
    "orn": "~{} | {}",
}
"""The plain gates in C."""

LUT3 = "lut3"
"""Stands for every gate of up to three operands in a gate set."""


def _immediate(function: int) -> int:
    """The same function as `vpternlog` numbers it, with the first operand as the highest bit of the row."""
    return sum((function >> row & 1) << int(f"{row:03b}"[::-1], 2) for row in range(8))


# A function that ignores its third operand is a plain gate.
KINDS = PLAIN | {f"{LUT3}_{_immediate(f):02x}": Kind(3, f) for f in range(256) if f >> 4 != f & 15}
NAMES = {kind.function: name for name, kind in KINDS.items()}


def is_complete(kinds: Sequence[Kind]) -> bool:
    """Post's criterion. Among these gates, its tests for monotone and self-dual sets follow from the rest."""
    return (
        any(kind.function & 0x01 for kind in kinds)
        and any(not kind.function & 0x80 for kind in kinds)
        and any(not kind.is_linear for kind in kinds)
    )
