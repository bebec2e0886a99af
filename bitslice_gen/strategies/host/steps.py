"""What every wide kernel starts from: the layers with their additions merged, and a context to hold those."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise

from bitslice_gen.layers.additions import Addition, merge_additions
from bitslice_gen.layers.ir import (
    Layer,
    LayeredCipher,
    Linear,
    Multiply,
    Substitute,
    width_after,
)
from bitslice_gen.support.gf2 import Matrix

LIMB_BITS = 64
LIMB_BYTES = LIMB_BITS // 8


def limb(value: int, index: int, bits: int = LIMB_BITS) -> int:
    return value >> bits * index & (1 << bits) - 1


def limbs_for(width: int) -> int:
    return -(-width // LIMB_BITS)


def busy_limbs(value: int, bits: int = LIMB_BITS) -> tuple[int, ...]:
    return tuple(index for index in range(-(-value.bit_length() // bits)) if limb(value, index, bits))


@dataclass(frozen=True)
class Add:
    """Adds a round key and a constant at once."""

    key: int | None
    key_mask: int
    """The bits of the round key that are not always zero. With no key, any that are to count as such."""
    constant: int

    @property
    def limbs(self) -> tuple[int, ...]:
        return busy_limbs(self.key_mask | self.constant)


Step = Linear | Substitute | Multiply | Add


def to_steps(layers: Iterable[Layer], cipher: LayeredCipher) -> tuple[Step, ...]:
    steps: list[Step] = []
    for layer in merge_additions(layers):
        match layer:
            case Addition(key, constant):
                steps.append(Add(key, 0 if key is None else cipher.key_masks[key], constant))
            case Linear() | Substitute() | Multiply():
                steps.append(layer)
    return tuple(step for step in _evened(steps) if not _is_idle(step))


def _evened(steps: Sequence[Step]) -> Iterator[Step]:
    """Where a constant is zero in some rounds only, those add it too, so that all share their code."""
    constants: dict[Step, set[int]] = defaultdict(set)
    for before, step in pairwise(steps):
        if isinstance(step, Add) and step.key is None:
            constants[before].add(step.constant)
    yield from steps[:1]
    for before, step in pairwise(steps):
        if (
            isinstance(step, Add)
            and step.key is None
            and 0 in constants[before]
            and len(constants[before]) > 2
        ):
            step = replace(step, key_mask=reduce(int.__or__, constants[before]))
        yield step


def _is_idle(step: Step) -> bool:
    return step.matrix.is_identity if isinstance(step, Linear) else step == Add(None, 0, 0)


def masking(value: int, width: int) -> Matrix:
    return Matrix(tuple(value & 1 << bit for bit in range(width)), width)


def memory_order(bits: int) -> Matrix:
    """Between a big-endian number and the one whose bit 8i + j is bit j of byte i, either way."""
    return Matrix.selecting((bits - 8 - bit + 2 * (bit % 8) for bit in range(bits)), bits)


def from_memory(steps: Sequence[Step], bits: int) -> tuple[Step, ...]:
    """The same steps for a kernel that takes and leaves its block in memory order."""
    return (Linear(memory_order(bits)), *steps, Linear(memory_order(bits)))


def title(steps: Iterable[Step | Layer]) -> str:
    def name(step: Step | Layer) -> str:
        match step:
            case Linear(matrix, given):
                return given or ("" if all(row.bit_count() <= 1 for row in matrix.rows) else "Linear layer")
            case Substitute(_, given):
                return given
            case Add(key):
                return "Add constant" if key is None else "Add round key"
        return "AND" if isinstance(step, Multiply) else ""

    return ", ".join(filter(None, map(name, steps))) or "Move bits"


@dataclass(frozen=True)
class Stage:
    """A nonlinear layer, linear ones and an addition, any of which may be missing.

    It leaves out what is added, so rounds that differ only in that are one stage.
    """

    width: int
    nonlinear: Substitute | Multiply | None
    linear: tuple[Linear, ...]
    added_limbs: tuple[int, ...]

    @cached_property
    def matrix(self) -> Matrix:
        width = width_after(self.width, self.nonlinear)
        return reduce(lambda first, layer: layer.matrix @ first, self.linear, Matrix.identity(width))

    @property
    def title(self) -> str:
        added = [Add(0, 0, 0)] if self.added_limbs else []
        return title([*filter(None, [self.nonlinear]), *self.linear, *added])


Staged = tuple[Stage, Add | None]


def to_stages(steps: Iterable[Step], width: int) -> Iterator[Staged]:
    stage = Stage(width, None, (), ())
    for step in steps:
        if isinstance(step, Linear):
            stage = replace(stage, linear=(*stage.linear, step))
        elif isinstance(step, Add):
            yield replace(stage, added_limbs=step.limbs), step
            stage = Stage(width, None, (), ())
        else:
            if stage.nonlinear or stage.linear:
                yield stage, None
            stage = Stage(width, step, (), ())
        width = width_after(width, step)
    if stage.nonlinear or stage.linear:
        yield stage, None


@dataclass(frozen=True)
class Context:
    """Each distinct addition once, as those of its limbs that are not always zero, in little-endian order.

    Every kernel reads this one form, so `_init` need not know which of them will run.
    """

    offsets: Mapping[Add, int]
    size: int

    def contents(self, round_keys: Sequence[int]) -> bytes:
        def value(add: Add) -> int:
            return add.constant ^ (0 if add.key is None else round_keys[add.key])

        limbs = (limb(value(add), index) for add in self.offsets for index in add.limbs)
        return b"".join(each.to_bytes(LIMB_BYTES, "little") for each in limbs).ljust(self.size, b"\0")

    def offset(self, add: Add, bit: int) -> int:
        """The byte that holds a bit of an addition."""
        return self.offsets[add] + LIMB_BYTES * add.limbs.index(bit // LIMB_BITS) + bit % LIMB_BITS // 8


def context_for(steps: Iterable[Step]) -> Context:
    offsets: dict[Add, int] = {}
    size = 0
    for add in dict.fromkeys(step for step in steps if isinstance(step, Add)):
        offsets[add] = size
        size += LIMB_BYTES * len(add.limbs)
    return Context(offsets, max(size, LIMB_BYTES))
