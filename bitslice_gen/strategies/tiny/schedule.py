"""Makes the key schedule regular, so that one loop runs all of it, and where it can, backward too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import chain, pairwise
from operator import or_

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.layers.invert import decryption, obstacle
from bitslice_gen.layers.ir import AddConstant, Layer, LayeredCipher, Linear, Substitute, Yield
from bitslice_gen.layers.solve import solve_keyless
from bitslice_gen.strategies.tiny.simplify import UNCHANGED, simplified
from bitslice_gen.strategies.tiny.symbolic import Symbols, derived
from bitslice_gen.support.gf2 import ones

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
    backward = _backward(cipher, stages)
    if backward is None and (direct := _from_the_key(cipher)):
        return direct
    return Schedule(tuple(chain(*stages)), backward, offsets)


def _backward(cipher: LayeredCipher, stages: Sequence[Stage]) -> tuple[Layer, ...] | None:
    layers: list[Layer] = [stage[-1] for stage in stages[-1:]]
    for (*_, earlier), (*stage, _) in reversed(list(pairwise(stages))):
        assert isinstance(earlier, Yield)
        if not obstacle(stage):
            layers += decryption(replace(cipher, rounds=tuple(stage), solved=()))
        elif undone := solve_keyless(stage, earlier.matrix.columns):
            layers += simplified(undone, earlier.matrix.columns)
        else:
            return None
        layers.append(earlier)
    return tuple(layers)


def _from_the_key(cipher: LayeredCipher) -> Schedule | None:
    """A schedule without S-boxes needs no state but the key."""
    symbols = Symbols(cipher.key_bits)
    _, keys = symbols.run(simplified(cipher.schedule, cipher.key_bits))
    maps = [found for key in keys if (found := derived(key, symbols.inputs))]
    yields = tuple(Yield(matrix) for matrix, _ in maps)
    return (
        Schedule(yields, yields[::-1], tuple(offset for _, offset in maps))
        if len(maps) == len(keys)
        else None
    )


def _with_regular_tail(stages: list[Stage], width: int) -> tuple[list[Stage], tuple[int, ...]]:
    """The last stages drop what no later key needs. Running on as before may give the same keys."""
    symbols = Symbols(width)
    _, wanted = symbols.run(chain(*stages))
    for kept in range(max(2, len(stages) - _LONGEST_TAIL), len(stages)):
        shape = _shape(stages[kept - 1])
        if shape != _shape(stages[kept - 2]) or shape == _shape(stages[kept]):
            continue
        longer = stages[:kept]
        while len(longer) < len(stages):
            longer.append(_following(longer))
        _, found = symbols.run(chain(*longer))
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
