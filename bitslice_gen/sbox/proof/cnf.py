"""A formula in conjunctive normal form, and the constraints that the encodings share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

TRUE = 1
"""Variable 1 is true in every formula, so a constant is a literal like any other."""


def signed(literal: int, value: object) -> int:
    """The literal that says that `literal` has this truth value."""
    return literal if value else -literal


def constants(truth_table: int, rows: Iterable[int]) -> list[int]:
    return [signed(TRUE, truth_table >> row & 1) for row in rows]


@dataclass
class Cnf:
    name: str
    claim: str
    """What is true if the formula has no model."""
    clauses: list[list[int]] = field(default_factory=lambda: [[TRUE]])
    variables: int = TRUE
    weights: list[tuple[int, int]] = field(default_factory=list)

    def fresh(self) -> int:
        self.variables += 1
        return self.variables

    def several(self, count: int) -> list[int]:
        return [self.fresh() for _ in range(count)]

    def add(self, *literals: int) -> None:
        clause = dict.fromkeys(literal for literal in literals if literal != -TRUE)
        if TRUE not in clause and not any(-literal in clause for literal in clause):
            self.clauses.append(list(clause) or [-TRUE])

    def equate(self, condition: int, a: int, b: int) -> None:
        self.add(-condition, -a, b)
        self.add(-condition, a, -b)

    def gate(self, condition: int, function: Sequence[int], operands: Sequence[int], result: int) -> None:
        """If the condition holds, the result is the entry of `function` that the operands select."""
        for pattern, entry in enumerate(function):
            differ = [signed(operand, not pattern >> at & 1) for at, operand in enumerate(operands)]
            if TRUE not in differ:
                self.add(-condition, *differ, -result, entry)
                self.add(-condition, *differ, result, -entry)

    def exactly_one(self, literals: Sequence[int]) -> None:
        self.add(*literals)
        for a, b in combinations(literals, 2):
            self.add(-a, -b)

    def conjunction(self, a: int, b: int) -> int:
        if TRUE in (abs(a), abs(b)):
            return -TRUE if -TRUE in (a, b) else a * b
        result = self.fresh()
        self.add(-result, a)
        self.add(-result, b)
        self.add(result, -a, -b)
        return result

    def parity(self, literals: Iterable[int]) -> int:
        total = -TRUE
        for literal in literals:
            if TRUE in (abs(total), abs(literal)):
                total = -total * literal
            else:
                before, total = total, self.fresh()
                self.equate(literal, total, -before)
                self.equate(-literal, total, before)
        return total

    def weigh_at_most(self, limit: int, groups: Iterable[Sequence[tuple[int, int]]]) -> None:
        """Bounds a sum. Each group holds (literal, weight) pairs, of which exactly one is true."""
        reached = {0: TRUE}
        for group in groups:
            self.weights += group
            sums = {total + weight for total in reached for _, weight in group}
            following = {total: self.fresh() for total in sorted(sums) if total <= limit}
            for total, before in reached.items():
                for literal, weight in group:
                    self.add(-before, -literal, following.get(total + weight, -TRUE))
            reached = following

    def weight_of(self, model: Iterable[int]) -> int:
        true = set(model)
        return sum(weight for literal, weight in self.weights if literal in true)

    def dimacs(self) -> str:
        lines = [f"c If this has no model: {self.claim}", f"p cnf {self.variables} {len(self.clauses)}"]
        return "\n".join(lines + [" ".join(map(str, [*clause, 0])) for clause in self.clauses]) + "\n"
