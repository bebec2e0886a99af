"""What a target charges for each operation of a network."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Costs:
    """Maps of one lane use `copy`, `clear` and `xor` alone.

    The tables count for equality but not for the hash, since one may have thousands of rows.
    """

    copy: int = 1
    clear: int = 1
    xor: int = 1
    mask: int = 1
    move_bit: int = 2
    registers: int = 16
    """A map is not spread over more words than this, since spills would eat the gain."""
    shifts: Mapping[tuple[int, int], int] = field(default_factory=dict, hash=False)
    """By rotation and the lanes kept. A `MaskedRotate` is one of these and then, if need be, a mask.
    A rotation that is not listed costs as much as moving every bit."""
    long_rotations: Mapping[tuple[int, int], int] = field(default_factory=dict, hash=False)
    """The `LongRotate` operations that the target has, by the number of words and the amount."""
    permutations: Mapping[tuple[int, ...], int] = field(default_factory=dict, hash=False)
    """The `Permute` operations that the target has, by their `sources`."""
