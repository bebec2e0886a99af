"""Where a step's values come from: what is the same on every run is immediate, and the rest is a table."""

from collections.abc import Sequence
from typing import NamedTuple

from bitslice_gen.plan.steps import Secret, Value


class Column(NamedTuple):
    """A value that each run reads from the table. Equal columns are read once, in the order of `position`."""

    position: int
    """The first of the step's values that it serves."""


Operand = int | Secret | Column


def operands(runs: Sequence[tuple[Value, ...]]) -> tuple[Operand, ...]:
    first: dict[tuple[Value, ...], int] = {}
    chosen: list[Operand] = []
    for position, values in enumerate(zip(*runs)):
        distinct = {value for value in values if value is not None} or {0}
        chosen.append(distinct.pop() if len(distinct) == 1 else Column(first.setdefault(values, position)))
    return tuple(chosen)


def columns(chosen: Sequence[Operand]) -> list[int]:
    """The positions of the values that make one row of the table."""
    return [operand.position for operand in dict.fromkeys(chosen) if isinstance(operand, Column)]
