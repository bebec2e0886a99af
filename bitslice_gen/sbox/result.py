"""The answer to `bsgen sbox`: a solution, and how much is proved about it."""

from dataclasses import dataclass, field

from bitslice_gen.sbox.circuit import Circuit, Solution, as_circuit
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.tables import Table, input_bits


@dataclass(frozen=True)
class Result:
    table: Table
    goal: Goal
    solution: Solution
    lower_bound: int
    moves: int = field(default=0, compare=False)
    """Those made for this answer, so none for a stored one."""

    @property
    def cost(self) -> int:
        return self.goal.score(self.solution)[0]

    @property
    def proved_optimal(self) -> bool:
        return self.lower_bound == self.cost

    @property
    def circuit(self) -> Circuit:
        return as_circuit(self.solution, input_bits(self.table))
