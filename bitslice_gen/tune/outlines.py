"""Outlines: the choices that decide which steps run, before any is made about how they are written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import ceil

from bitslice_gen.avr import idioms
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.select import LANES, STATE_WORDS
from bitslice_gen.capi import Operation
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.layers.routes import fuse_routes
from bitslice_gen.plan.circuits import Circuits
from bitslice_gen.plan.context import Context
from bitslice_gen.plan.placement import Placement, placements
from bitslice_gen.plan.plan import Driver
from bitslice_gen.plan.rounds import Rounds, place_rounds
from bitslice_gen.plan.schedule import place_schedule
from bitslice_gen.plan.steps import Trace

_SWITCH = (True, False)


@dataclass(frozen=True)
class Outline:
    functions: tuple[tuple[Driver, Trace], ...]
    init: Trace | None = None
    init_offset: int = 0
    context_bytes: int | None = None


def outlines(
    cipher: LayeredCipher,
    usual_blocks: Mapping[Operation, int],
    built_in_key: bool,
    circuits: Circuits,
    part: Part,
) -> list[Outline]:
    costs = idioms.costs(part)
    directions = {False: cipher.rounds}
    if any(operation.decrypts for operation in usual_blocks):
        directions[True] = decryption(cipher)
    schedule = None if built_in_key else place_schedule(cipher, LANES, circuits, costs)
    filling = cache(schedule.filling) if schedule else None

    @cache
    def solved(blocks: int) -> Placement:
        return next(iter(placements(cipher.solved, blocks, LANES, costs)))

    @cache
    def rounds(placement: Placement, decrypts: bool, free_nots: bool, in_place: bool) -> Rounds:
        layers = directions[decrypts]
        if decrypts:
            placement = solved(placement.blocks) if cipher.solved else placement.backward()
        layers = tuple(fuse_routes(layers)) if placement.fused else layers
        kernels = circuits.choose(placement.along(layers), free_nots=free_nots, in_place=in_place)
        return place_rounds(layers, placement, cipher.key_masks, kernels, costs)

    reading, built_in = cache(Rounds.reading), cache(Rounds.with_key_built_in)

    def outline(
        assigned: Mapping[Operation, Placement], free_nots: bool, in_place: bool, fold: bool, share: bool
    ) -> Outline:
        context, functions = Context(), []
        for operation, placement in assigned.items():
            kernel, offset = rounds(placement, operation.decrypts, free_nots, in_place), None
            if built_in_key:
                trace = built_in(kernel)
            else:
                context, slots = context.serving(kernel.wanted(fold), share)
                trace, offset = reading(kernel, slots)
            words = cipher.block_bits // LANES
            functions.append(
                (Driver(operation, usual_blocks[operation], placement.blocks, words, offset), trace)
            )
        return (
            Outline(tuple(functions), *filling(context), context.size)
            if filling
            else Outline(tuple(functions))
        )

    keeping = [(True, True)] if built_in_key else list(product(_SWITCH, _SWITCH))
    choices = product(_assignments(cipher, usual_blocks, part), _SWITCH, _SWITCH[::-1], keeping)
    return list(
        dict.fromkeys(outline(assigned, nots, place, *keys) for assigned, nots, place, keys in choices)
    )


def _assignments(
    cipher: LayeredCipher, usual_blocks: Mapping[Operation, int], part: Part
) -> Iterator[dict[Operation, Placement]]:
    """A placement for each function: the same for all, or two blocks for those that usually have two."""
    costs = idioms.costs(part)
    single = placements(cipher.rounds, 1, LANES, costs)
    double: dict[Placement, int] = {}
    if all(2 * len(layout.words) <= STATE_WORDS for layout in next(iter(single)).layouts):
        double = placements(cipher.rounds, 2, LANES, costs)
    widest: Sequence[Placement] = [each for each, cost in double.items() if cost < 2 * max(single.values())]
    for placement in [*single, *widest]:
        yield dict.fromkeys(usual_blocks, placement)
    for one, two in product(single, widest):
        yield {
            operation: two
            if operation is not Operation.CBC_ENCRYPT
            and ceil(blocks / 2) * double[two] < blocks * single[one]
            else one
            for operation, blocks in usual_blocks.items()
        }
