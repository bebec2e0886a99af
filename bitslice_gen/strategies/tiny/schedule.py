"""Makes the key schedule regular, so that one loop runs all of it, and where it can, backward too.

PRESENT's stages rotate the key, substitute a nibble and add the round's number. The last ones come out of
the cut without the bits that no later round key needs. Here they become copies of the others.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import chain, pairwise
from operator import or_

from bitslice_gen.layers.invert import obstacle, undone
from bitslice_gen.layers.ir import AddConstant, Layer, LayeredCipher, Linear, Substitute, Yield
from bitslice_gen.layers.solve import solve_keyless
from bitslice_gen.strategies.tiny.simplify import UNCHANGED, simplified
from bitslice_gen.strategies.tiny.symbolic import Symbols
from bitslice_gen.support.gf2 import Matrix, ones

_Stage = tuple[Layer, ...]
"""From one round key to the next. It ends with the `Yield`."""

_LONGEST_TAIL = 8
"""The most stages that are replaced by copies. It is a guess, and only bounds the search."""


@dataclass(frozen=True)
class RegularSchedule:
    forward: tuple[Layer, ...]
    backward: tuple[Layer, ...] | None
    """From the last yield to the first."""
    offsets: tuple[int, ...]
    """The constant by which each yield differs from the cipher's round key."""


@lru_cache(maxsize=16)
def regular_schedule(cipher: LayeredCipher) -> RegularSchedule:
    layers = simplified(cipher.schedule, cipher.key_bits)
    ends = [i + 1 for i, layer in enumerate(layers) if isinstance(layer, Yield)]
    stages = [tuple(layers[start:end]) for start, end in pairwise([0, *ends])]
    stages, offsets = _with_regular_tail(stages, cipher.key_bits)
    stages = min(stages, list(map(_constant_first, stages)), key=_constant_bytes)
    backward = _backward(stages)
    if backward is None and (direct := _from_the_key(layers, cipher.key_bits)):
        return direct
    return RegularSchedule(tuple(chain(*stages)), backward, offsets)


def _backward(stages: Sequence[_Stage]) -> tuple[Layer, ...] | None:
    layers: list[Layer] = [stages[-1][-1]] if stages else []
    for earlier, later in reversed(list(pairwise(stages))):
        update, earlier_key = later[:-1], earlier[-1]
        assert isinstance(earlier_key, Yield)
        width = earlier_key.matrix.columns
        if not obstacle(update):
            layers += map(undone, reversed(update))
        elif solved := solve_keyless(update, width):
            layers += simplified(solved, width)
        else:
            return None
        layers.append(earlier_key)
    return tuple(layers)


def _from_the_key(layers: Sequence[Layer], width: int) -> RegularSchedule | None:
    """A schedule without S-boxes needs no state but the key."""
    keys = list(Symbols(width).round_keys(layers))
    if any(variables >> width for key in keys for variables in key.sums):
        return None
    yields = tuple(Yield(Matrix(key.sums, width)) for key in keys)
    return RegularSchedule(yields, yields[::-1], tuple(key.constant for key in keys))


def _with_regular_tail(stages: list[_Stage], width: int) -> tuple[list[_Stage], tuple[int, ...]]:
    """Where a run of like stages ends early, running on may give the same keys but for their offsets."""
    symbols = Symbols(width)
    wanted = list(symbols.round_keys(chain(*stages)))
    for kept in range(max(2, len(stages) - _LONGEST_TAIL), len(stages)):
        before_last, last, following = map(_shape, stages[kept - 2 : kept + 1])
        if last != before_last or last == following:
            continue
        regular = stages[:kept]
        while len(regular) < len(stages):
            regular.append(_following(regular))
        found = list(symbols.round_keys(chain(*regular)))
        if [key.sums for key in found] == [key.sums for key in wanted]:
            return regular, tuple(ours.constant ^ theirs.constant for ours, theirs in zip(found, wanted))
    return stages, (0,) * len(stages)


def _shape(stage: _Stage) -> list[Layer]:
    return [layer for layer in stage if not isinstance(layer, AddConstant)]


def _constants(stages: Iterable[_Stage]) -> list[int]:
    return [layer.value for stage in stages for layer in stage if isinstance(layer, AddConstant)]


def _following(stages: Sequence[_Stage]) -> _Stage:
    """The last stage again. If its constant counts the rounds, it counts on."""
    constants = _constants(stages)
    before, last = [0, 0, *constants][-2:]
    following = 2 * last - before
    if following & ~reduce(or_, constants, 0):
        return stages[-1]
    return tuple(AddConstant(following) if layer == AddConstant(last) else layer for layer in stages[-1])


def _constant_first(stage: _Stage) -> _Stage:
    """Adds a stage's last constant as early as it can be. A counter may there lie in fewer bytes."""
    if len(stage) < 2 or not isinstance(constant := stage[-2], AddConstant):
        return stage
    at, value = len(stage) - 2, constant.value
    while at:
        match stage[at - 1]:
            case Linear(matrix) if inverse := matrix.inverse():
                value = inverse(value)
            case Substitute() as boxes if _passes(value, boxes):
                pass
            case _:
                break
        at -= 1
    return (*stage[:at], AddConstant(value), *stage[at:-2], stage[-1])


def _passes(value: int, layer: Substitute) -> bool:
    """Whether a constant touches no S-box."""
    return not any(value >> bits.start & len(table) - 1 for table, bits in layer.boxes if table != UNCHANGED)


def _constant_bytes(stages: Iterable[_Stage]) -> int:
    return len({bit // 8 for bit in ones(reduce(or_, _constants(stages), 0))})
