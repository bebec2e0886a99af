"""Asks whether a table can be computed with a given number of ANDs, and any number of XORs and NOTs.

Every nonlinear gate of two operands is one AND between XORs and NOTs. Constants can be left out: an AND
of complemented sums differs from the AND of the plain sums by a sum.
"""

from collections.abc import Sequence

from bitslice_gen.sbox.proof.cnf import Cnf, constants
from bitslice_gen.sbox.proof.size import normal_columns
from bitslice_gen.sbox.tables import Table, input_bits, to_hex, variables


def products_formula(table: Table, products: int) -> Cnf:
    cnf = Cnf(f"and-{products}", f"{to_hex(table)} needs more than {products} nonlinear gates")
    rows = range(1, len(table))
    values = [constants(variable, rows) for variable in variables(input_bits(table))]

    def sum_of(terms: Sequence[int]) -> list[int]:
        return [cnf.parity(map(cnf.conjunction, terms, row)) for row in zip(*values)]

    for _ in range(products):
        left, right = cnf.several(len(values)), cnf.several(len(values))
        _reduce(cnf, left, right)
        values.append(list(map(cnf.conjunction, sum_of(left), sum_of(right))))
    for target in normal_columns(table):
        for value, wanted in zip(sum_of(cnf.several(len(values))), constants(target, rows)):
            cnf.add(-cnf.parity([value, wanted]))
    return cnf


def _reduce(cnf: Cnf, left: Sequence[int], right: Sequence[int]) -> None:
    """Breaks a symmetry: any two of a, b and a + b have the same product, up to a sum.

    So the two sums may be in reduced echelon form: `left` begins first, and lacks the first term of `right`.
    """
    for at, term in enumerate(right):
        cnf.add(-term, *left[:at])
        cnf.add(-term, *right[:at], -left[at])
