from collections.abc import Sequence
from typing import Literal, TypeAlias, final

# A gate's function is its truth table, whose bit a + 2b + 4c is the result on operands a, b and c.
# Gates as (function, operand nodes), output nodes, input mask, output mask.
_Netlist: TypeAlias = tuple[Sequence[tuple[int, Sequence[int]]], Sequence[int], int, int]
# Steps as (function or None for a copy, destination, source), output registers, number of registers.
_Code: TypeAlias = tuple[list[tuple[int | None, int, int]], list[int], int]

@final
class SboxSearch:
    def __init__(
        self,
        table: Sequence[int],
        outputs: int,
        *,
        gates: Sequence[tuple[int, int]],
        objective: Literal["weight", "instructions", "nonlinear", "depth"],
        free_nots: bool,
        in_place: bool,
        registers: int | None,
        seed: int,
        walks: int,
        threads: int,
        start: _Netlist | None,
    ) -> None: ...
    def advance(self, moves: int) -> None: ...
    def best(self) -> tuple[int, _Netlist, _Code | None] | None: ...
