"""Makes the key schedule regular, so that one loop runs all of it, and where it can, backward too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import chain
from operator import or_

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.gf2 import combine, ones
from bitslice_gen.layers.invert import decryption, obstacle
from bitslice_gen.layers.ir import AddConstant, Layer, LayeredCipher, Linear, Mask, Substitute, Yield
from bitslice_gen.tiny.simplify import UNCHANGED, simplified

Stage = tuple[Layer, ...]
"""From one round key to the next. It ends with the `Yield`."""

_LONGEST_TAIL = 8


@dataclass(frozen=True)
class Schedule:
    forward: tuple[Layer, ...]
    backward: tuple[Layer, ...] | None
    """From the last yield to the first."""
    offsets: tuple[int, ...]
    """The constant by which each yield differs from the cipher's round key."""


@lru_cache(maxsize=16)
def regular_schedule(cipher: LayeredCipher) -> Schedule:
    stages: list[Stage] = [()]
    for layer in simplified(cipher.schedule, cipher.key_bits):
        stages[-1:] = [(*stages[-1], layer), *[()] * isinstance(layer, Yield)]
    stages, offsets = _with_regular_tail(stages[:-1], cipher.key_bits)
    stages = min(stages, list(map(_constant_first, stages)), key=_constant_bytes)
    forward = tuple(chain(*stages))
    between = forward[len(stages[0]) - 1 :] if stages else ()
    reversible = not obstacle(between) and not any(isinstance(layer, Mask) for layer in between)
    backward = decryption(replace(cipher, rounds=between, solved=())) if reversible else None
    return Schedule(forward, backward, offsets)


def _with_regular_tail(stages: list[Stage], width: int) -> tuple[list[Stage], tuple[int, ...]]:
    """The last stages drop what no later key needs. Running on as before may give the same keys."""
    unknowns: dict[object, int] = {}
    wanted = _yields(stages, width, unknowns)
    for kept in range(max(2, len(stages) - _LONGEST_TAIL), len(stages)):
        shape = _shape(stages[kept - 1])
        if shape != _shape(stages[kept - 2]) or shape == _shape(stages[kept]):
            continue
        longer = stages[:kept]
        while len(longer) < len(stages):
            longer.append(_following(longer))
        found = _yields(longer, width, unknowns)
        if [[form >> 1 for form in key] for key in found] == [[form >> 1 for form in key] for key in wanted]:
            return longer, tuple(
                sum((a ^ b) << i for i, (a, b) in enumerate(zip(*keys))) for keys in zip(found, wanted)
            )
    return stages, (0,) * len(stages)


def _shape(stage: Stage) -> list[Layer]:
    return [layer for layer in stage if not isinstance(layer, AddConstant)]


def _constants(stages: Iterable[Stage]) -> list[int]:
    return [layer.value for stage in stages for layer in stage if isinstance(layer, AddConstant)]


def _following(stages: Sequence[Stage]) -> Stage:
    """The last stage again. If its constant counts the rounds, it counts on."""
    *_, before, last = 0, 0, *(constants := _constants(stages))
    following = 2 * last - before
    if following & ~reduce(or_, constants, 0):
        return stages[-1]
    return tuple(AddConstant(following) if layer == AddConstant(last) else layer for layer in stages[-1])


def _yields(stages: Iterable[Stage], width: int, unknowns: dict[object, int]) -> list[list[int]]:
    """Each bit of each round key as a sum: of one (bit 0), the key's bits, and results of S-boxes."""
    state, keys = [2 << i for i in range(width)], []
    for layer in chain(*stages):
        match layer:
            case Linear(matrix):
                state = [combine(row, state) for row in matrix.rows]
            case Yield(matrix):
                keys.append([combine(row, state) for row in matrix.rows])
            case AddConstant(value):
                state = [form ^ value >> i & 1 for i, form in enumerate(state)]
            case Mask(value):
                state = [form * (value >> i & 1) for i, form in enumerate(state)]
            case Substitute(tables):
                for i, table in enumerate(tables):
                    if table != UNCHANGED:
                        nibble = slice(SBOX_BITS * i, SBOX_BITS * (i + 1))
                        first = width + SBOX_BITS * unknowns.setdefault(
                            (table, *state[nibble]), len(unknowns)
                        )
                        state[nibble] = [2 << first + j for j in range(SBOX_BITS)]
    return keys


def _constant_first(stage: Stage) -> Stage:
    """Adds a stage's last constant as early as it can be."""
    if len(stage) < 2 or not isinstance(constant := stage[-2], AddConstant):
        return stage
    at, value = len(stage) - 2, constant.value
    while at:
        match stage[at - 1]:
            case Linear(matrix) if inverse := matrix.inverse():
                value = inverse(value)
            case Substitute(tables) if all(
                table == UNCHANGED or not value >> SBOX_BITS * i & 0xF for i, table in enumerate(tables)
            ):
                pass
            case _:
                break
        at -= 1
    return (*stage[:at], AddConstant(value), *stage[at:-2], stage[-1])


def _constant_bytes(stages: Iterable[Stage]) -> int:
    return len({bit // 8 for bit in ones(reduce(or_, _constants(stages), 0))})
