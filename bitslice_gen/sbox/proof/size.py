"""Asks whether a circuit of a given size and weight computes a table.

The formula has two layers. The first is a normal Boolean chain (Knuth, TAOCP 7.1.2): every node is 0 on
input 0, so complements do not exist there, and what the solver learns holds for every placing of NOTs.
The second gives each node a phase, its real value on input 0, builds each step from an allowed gate, and
hangs a NOT on each node that is also needed in the other phase.

Symmetry breaking keeps a lightest circuit of fewest gates, because in one
- every gate is read or is an output,
- the gates can be sorted by their operands, last operand first, and
- no gate reads one node twice, unless it makes a constant output or inverts for less than a NOT.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, pairwise, product

from bitslice_gen.sbox.gates import KINDS, Kind
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.proof.cnf import TRUE, Cnf, constants, signed
from bitslice_gen.sbox.tables import Table, columns, input_bits, masked, output_bits, to_hex, variables

Choices = dict[tuple[int, ...], int]
"""For each tuple of nodes that a step may read, the variable that says it does."""


def size_formula(table: Table, goal: Goal, steps: int, weight: int) -> Cnf:
    """Has a model if a lightest circuit has `steps` gates besides its NOTs, and at most this weight."""
    claim = f"no lightest circuit of {to_hex(table)} has {steps} gates besides NOTs, and weight <= {weight}"
    cnf = Cnf(f"steps-{steps}", claim)
    inputs, rows = input_bits(table), range(1, len(table))
    targets = normal_columns(table)
    values = [constants(variable, rows) for variable in variables(inputs)]
    lightest_not = goal.weights.get("not") == min(goal.weights.values())
    reads_distinct = goal.arity == 3 or (lightest_not and all(targets))
    tuples = combinations if reads_distinct else combinations_with_replacement

    reads: list[Choices] = []
    functions: list[list[int]] = []
    for _ in range(steps):
        reads.append({operands: cnf.fresh() for operands in tuples(range(len(values)), goal.arity)})
        functions.append([-TRUE, *cnf.several(2**goal.arity - 1)])
        values.append(_step(cnf, reads[-1], functions[-1], values))
    outputs = [cnf.several(len(values)) for _ in targets]
    for target, choices in zip(targets, outputs):
        cnf.add(*choices)
        for choice, column in zip(choices, values):
            for value, wanted in zip(column, constants(target, rows)):
                cnf.equate(choice, value, wanted)

    for node in range(inputs, len(values)):
        readers = (choice for step in reads for operands, choice in step.items() if node in operands)
        cnf.add(*readers, *(choices[node] for choices in outputs))
    for step, following in pairwise(reads):
        for operands, choice in step.items():
            later = (chosen for others, chosen in following.items() if others[::-1] >= operands[::-1])
            cnf.add(-choice, *later)

    if goal.arity == 2:
        _bound_weight(cnf, table, goal, reads, functions, outputs, weight)
    else:
        # A step may be any function, so the first layer is enough, with each step at the least weight.
        cnf.weigh_at_most(weight, [[(TRUE, lightest_step(goal))]] * steps)
    return cnf


def lightest_step(goal: Goal) -> int:
    return min(weight for name, weight in goal.weights.items() if name != "not")


def normal_columns(table: Table) -> list[int]:
    """The outputs' truth tables, complemented where that makes them 0 on input 0."""
    return columns(masked(table, 0, table[0]), output_bits(table))


def _step(cnf: Cnf, reads: Choices, function: Sequence[int], values: Sequence[Sequence[int]]) -> list[int]:
    """The value on each row of a step that applies `function` to the nodes it reads."""
    results = cnf.several(len(values[0]))
    cnf.exactly_one(list(reads.values()))
    for operands, choice in reads.items():
        for row, result in enumerate(results):
            cnf.gate(choice, function, [values[node][row] for node in operands], result)
    return results


def _bound_weight(
    cnf: Cnf,
    table: Table,
    goal: Goal,
    reads: Sequence[Choices],
    functions: Sequence[Sequence[int]],
    outputs: Sequence[Sequence[int]],
    limit: int,
) -> None:
    inputs, weights, binary = input_bits(table), goal.weights, _binary_gates(goal.weights)
    phases = [cnf.fresh() if goal.free_nots else -TRUE for _ in range(inputs)] + cnf.several(len(reads))
    inverted = [cnf.fresh() if "not" in weights else -TRUE for _ in phases]
    groups = [[(flag, weights.get("not", 0)), (-flag, 0)] for flag in inverted]

    def needs(condition: int, node: int, phase: int) -> None:
        cnf.add(-condition, -phase, phases[node], inverted[node])
        cnf.add(-condition, phase, -phases[node], inverted[node])

    for step, function, phase in zip(reads, functions, phases[inputs:]):
        operand_phases = cnf.several(2)
        for operands, choice in step.items():
            for node, operand_phase in zip(operands, operand_phases):
                needs(choice, node, operand_phase)
        gates = {truth_table: cnf.fresh() for truth_table in binary}
        cnf.exactly_one(list(gates.values()))
        groups.append([(gates[truth_table], weight) for truth_table, weight in binary.items()])
        for (truth_table, gate), at_zero in product(gates.items(), range(4)):
            unless = [-gate, *(signed(each, not at_zero >> at & 1) for at, each in enumerate(operand_phases))]
            cnf.add(*unless, signed(phase, truth_table >> at_zero & 1))
            for pattern, entry in enumerate(function):
                changes = (truth_table >> (pattern ^ at_zero) ^ truth_table >> at_zero) & 1
                cnf.add(*unless, signed(entry, changes))
    if not goal.free_nots:
        for bit, choices in enumerate(outputs):
            for node, choice in enumerate(choices):
                needs(choice, node, signed(TRUE, table[0] >> bit & 1))
    cnf.weigh_at_most(limit, groups)


def _binary_gates(weights: dict[str, int]) -> dict[int, int]:
    """The weight of each allowed function of two operands, which may be given in either order."""

    def orders(kind: Kind) -> list[int]:
        return [kind.apply(operands, 0b1111) for operands in ([0b1010, 0b1100], [0b1100, 0b1010])]

    return {
        f: weight for name, weight in weights.items() if KINDS[name].arity == 2 for f in orders(KINDS[name])
    }
