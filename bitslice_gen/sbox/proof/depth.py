"""Asks whether one output of a table can be computed within a given depth.

Sharing a gate never makes a circuit shallower, so it is enough to ask for a tree.
"""

from bitslice_gen.sbox.gates import KINDS
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.proof.cnf import TRUE, Cnf, constants, signed
from bitslice_gen.sbox.tables import Table, columns, input_bits, output_bits, to_hex, variables


def depth_formula(table: Table, goal: Goal, bit: int, depth: int) -> Cnf:
    cnf = Cnf(f"depth-{depth}", f"output {bit} of {to_hex(table)} needs a depth above {depth}")
    rows = range(len(table))

    def maybe_complemented(truth_table: int) -> list[int]:
        mask = cnf.fresh() if goal.free_nots else -TRUE
        return [cnf.parity([value, mask]) for value in constants(truth_table, rows)]

    inputs = [maybe_complemented(variable) for variable in variables(input_bits(table))]

    def tree(levels: int) -> list[int]:
        """The value on each row of an input, or of a gate on shallower trees."""
        results = cnf.several(len(table))
        leaves = cnf.several(len(inputs))
        for leaf, values in zip(leaves, inputs):
            for result, value in zip(results, values):
                cnf.equate(leaf, result, value)
        if not levels:
            cnf.add(*leaves)
            return results
        is_gate, function = cnf.fresh(), cnf.several(2**goal.arity)
        cnf.add(is_gate, *leaves)
        gates = cnf.several(len(goal.weights))
        cnf.add(*gates)
        for gate, name in zip(gates, goal.weights):
            for pattern, entry in enumerate(function):
                cnf.add(-gate, signed(entry, KINDS[name].function >> pattern & 1))
        for result, *operands in zip(results, *(tree(levels - 1) for _ in range(goal.arity))):
            cnf.gate(is_gate, function, operands, result)
        return results

    for result, wanted in zip(tree(depth), maybe_complemented(columns(table, output_bits(table))[bit])):
        cnf.equate(TRUE, result, wanted)
    return cnf
