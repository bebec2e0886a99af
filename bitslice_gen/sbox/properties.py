"""The cryptographic properties of an S-box, bijective or not.

The output is as wide as the largest entry, so a DES S-box has six input bits and four output bits.
"""

from dataclasses import dataclass

from bitslice_gen.sbox.tables import Table, columns, input_bits, output_bits, variables

Counts = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Properties:
    """For a 4-bit permutation the best values are 4, 8, 3 and 0."""

    differential_uniformity: int
    """The largest DDT entry over nonzero input differences."""
    linearity: int
    """The largest absolute Walsh coefficient over nonzero output masks, which is twice the LAT entry."""
    degree: int
    """The highest algebraic degree of an output bit."""
    fixed_points: int
    """The number of inputs x with S(x) = x."""


def properties(table: Table) -> Properties:
    return Properties(
        differential_uniformity=max(max(row) for row in ddt(table)[1:]),
        linearity=2 * max(abs(bias) for row in lat(table) for bias in row[1:]),
        degree=max((monomial.bit_count() for monomial, bits in enumerate(_anf(table)) if bits), default=0),
        fixed_points=sum(x == y for x, y in enumerate(table)),
    )


def ddt(table: Table) -> Counts:
    """The difference distribution table: entry [a][b] counts the x with S(x) ^ S(x ^ a) = b."""
    rows = [[0] * 2 ** output_bits(table) for _ in table]
    for a, row in enumerate(rows):
        for x, y in enumerate(table):
            row[y ^ table[x ^ a]] += 1
    return tuple(map(tuple, rows))


def lat(table: Table) -> Counts:
    """The linear approximation table: entry [a][b] counts the x with a.x = b.S(x), less half of all x."""
    inputs, outputs = _sums(variables(input_bits(table))), _sums(columns(table, output_bits(table)))
    half = len(table) // 2
    return tuple(tuple(half - (a ^ b).bit_count() for b in outputs) for a in inputs)


def weaknesses(new: Table, old: Table) -> list[str]:
    """A phrase such as "linearity 12 instead of 8" for each property in which `new` is worse than `old`."""
    ours, theirs = properties(new), properties(old)
    comparisons = [
        ("differential uniformity {}", ours.differential_uniformity, theirs.differential_uniformity, 1),
        ("linearity {}", ours.linearity, theirs.linearity, 1),
        ("algebraic degree {}", ours.degree, theirs.degree, -1),
        (
            "{} fixed point" + ("" if ours.fixed_points == 1 else "s"),
            ours.fixed_points,
            theirs.fixed_points,
            1,
        ),
    ]
    return [
        f"{phrase.format(now)} instead of {before}"
        for phrase, now, before, worse in comparisons
        if (now - before) * worse > 0
    ]


def _sums(truth_tables: list[int]) -> list[int]:
    """For each mask, the sum of the functions that it selects."""
    sums = [0]
    for truth_table in truth_tables:
        sums += [each ^ truth_table for each in sums]
    return sums


def _anf(table: Table) -> list[int]:
    """For each monomial, the output bits whose algebraic normal form holds it."""
    coefficients = list(table)
    for bit in (1 << position for position in range(input_bits(table))):
        coefficients = [c ^ coefficients[x ^ bit] if x & bit else c for x, c in enumerate(coefficients)]
    return coefficients
