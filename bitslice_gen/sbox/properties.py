"""The cryptographic properties of an S-box, bijective or not.

The output is as wide as the largest entry, so a DES S-box has six input bits and four output bits.
"""

from dataclasses import dataclass

from bitslice_gen.sbox.tables import Table, output_bits

Matrix = tuple[tuple[int, ...], ...]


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


def ddt(table: Table) -> Matrix:
    """The difference distribution table: entry [a][b] counts the x with S(x) ^ S(x ^ a) = b."""
    rows = [[0] * 2 ** output_bits(table) for _ in table]
    for a, row in enumerate(rows):
        for x, y in enumerate(table):
            row[y ^ table[x ^ a]] += 1
    return tuple(map(tuple, rows))


def lat(table: Table) -> Matrix:
    """The linear approximation table: entry [a][b] counts the x with a.x = b.S(x), less half of all x."""
    spectra = [_walsh([(-1) ** (b & y).bit_count() for y in table]) for b in range(1 << output_bits(table))]
    return tuple(tuple(coefficient // 2 for coefficient in row) for row in zip(*spectra))


def weaknesses(new: Table, old: Table) -> list[str]:
    """A phrase such as "linearity 12 instead of 8" for each property in which `new` is worse than `old`."""
    ours, theirs = properties(new), properties(old)
    comparisons = [
        ("differential uniformity {}", ours.differential_uniformity, theirs.differential_uniformity, 1),
        ("linearity {}", ours.linearity, theirs.linearity, 1),
        ("algebraic degree {}", ours.degree, theirs.degree, -1),
        ("{} fixed point" + "s" * (ours.fixed_points != 1), ours.fixed_points, theirs.fixed_points, 1),
    ]
    return [
        f"{phrase.format(now)} instead of {before}"
        for phrase, now, before, worse in comparisons
        if (now - before) * worse > 0
    ]


def _butterflies(size: int) -> list[tuple[int, int]]:
    """The pairs of positions that a fast transform combines, level by level."""
    bits = [1 << level for level in range(size.bit_length() - 1)]
    return [(x, x | bit) for bit in bits for x in range(size) if not x & bit]


def _walsh(signs: list[int]) -> list[int]:
    for low, high in _butterflies(len(signs)):
        signs[low], signs[high] = signs[low] + signs[high], signs[low] - signs[high]
    return signs


def _anf(table: Table) -> list[int]:
    """For each monomial, the output bits whose algebraic normal form holds it."""
    coefficients = list(table)
    for low, high in _butterflies(len(table)):
        coefficients[high] ^= coefficients[low]
    return coefficients
