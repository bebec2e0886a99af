"""Runs key schedules on symbols, to prove that two of them yield the same round keys.

Each bit is a sum of variables: first the bits of the key, then the results of S-boxes as they are met.
An S-box that meets the same input again, in any run, gives the same variables.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bitslice_gen.layers.ir import AddConstant, Layer, Linear, Substitute, Yield
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.tiny.simplify import UNCHANGED
from bitslice_gen.support.gf2 import combine


class SymbolicKey(NamedTuple):
    sums: tuple[int, ...]
    """For each bit, the set of its variables."""
    constant: int


class Symbols:
    def __init__(self, key_bits: int) -> None:
        self._key_bits = self._variables = key_bits
        self._results: dict[tuple[Table, tuple[int, ...], int], list[int]] = {}

    def round_keys(self, simplified: Iterable[Layer]) -> Iterator[SymbolicKey]:
        sums, constant = [1 << bit for bit in range(self._key_bits)], 0
        for layer in simplified:
            match layer:
                case Linear(matrix):
                    sums, constant = [combine(row, sums) for row in matrix.rows], matrix(constant)
                case Yield(matrix):
                    yield SymbolicKey(tuple(combine(row, sums) for row in matrix.rows), matrix(constant))
                case AddConstant(value):
                    constant ^= value
                case Substitute():
                    for table, bits in layer.boxes:
                        if table != UNCHANGED:
                            added = constant >> bits.start & len(table) - 1
                            sums[bits] = self._substituted(table, tuple(sums[bits]), added)
                            constant ^= added << bits.start

    def _substituted(self, table: Table, sums: tuple[int, ...], constant: int) -> list[int]:
        if (table, sums, constant) not in self._results:
            self._results[table, sums, constant] = [1 << self._variables + i for i in range(len(sums))]
            self._variables += len(sums)
        return self._results[table, sums, constant]
