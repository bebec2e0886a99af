"""Outlines: the choices that decide which steps run, before any is made about how they are written."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product, starmap
from math import ceil
from typing import NamedTuple

from bitslice_gen.contract.capi import Operation
from bitslice_gen.contract.options import Options
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import Layer, LayeredCipher, Linear
from bitslice_gen.strategies.common.circuits import Circuits
from bitslice_gen.strategies.common.context import Context
from bitslice_gen.strategies.registers.keys_on_the_fly import making, saving
from bitslice_gen.strategies.registers.layout_search import placements
from bitslice_gen.strategies.registers.placement import Placement
from bitslice_gen.strategies.registers.plan import Driver
from bitslice_gen.strategies.registers.rounds import Rounds, place_rounds
from bitslice_gen.strategies.registers.schedule import place_schedule
from bitslice_gen.strategies.registers.steps import Trace
from bitslice_gen.targets.avr import idioms
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.select import LANES, STATE_WORDS

_SWITCH = (True, False)


@dataclass(frozen=True)
class Outline:
    strategy: str
    functions: tuple[tuple[Driver, Trace], ...]
    init: Trace | None = None
    init_offset: int = 0
    context_bytes: int | None = None


class _Keys(NamedTuple):
    """How round keys are stored."""

    fold: bool
    share: bool


class Outliner:
    def __init__(self, cipher: LayeredCipher, options: Options, circuits: Circuits, part: Part) -> None:
        self._cipher, self._usual_blocks, self._circuits = cipher, options.usual_blocks, circuits
        self._costs = idioms.costs(part)
        self._schedule = schedule = (
            None if options.key else place_schedule(cipher, LANES, circuits, self._costs)
        )
        # Outlines differ in one choice at a time, and so share most of their parts.
        self._filling = cache(schedule.filling) if schedule else None
        self._reading, self._built_in = cache(Rounds.reading), cache(Rounds.with_key_built_in)
        self._rounds, self._placements = cache(self._place_rounds), cache(self._sift)

    def storing_keys(self, strategy: str) -> list[Outline]:
        ways = list(starmap(_Keys, product(_SWITCH, _SWITCH)))
        choices = product(
            self._assignments(strategy), _SWITCH, _SWITCH[::-1], ways if self._filling else ways[:1]
        )
        return list(dict.fromkeys(starmap(partial(self._outline, strategy), choices)))

    def making_keys(self, strategy: str) -> list[Outline]:
        """The outlines that store no round keys. The key state leaves registers for one block only."""
        choices = product(self._placements(self._cipher.rounds, strategy, 1), _SWITCH, _SWITCH[::-1])
        found = starmap(partial(self._making_keys, strategy), choices)
        return list(dict.fromkeys(filter(None, found)))

    def _making_keys(
        self, strategy: str, placement: Placement, free_nots: bool, in_place: bool
    ) -> Outline | None:
        if self._schedule is None:
            return None
        kernels = {}
        for decrypts in dict.fromkeys(operation.decrypts for operation in self._usual_blocks):
            if not (made := making(self._rounds(placement, decrypts, free_nots, in_place), self._schedule)):
                return None
            kernels[decrypts] = made
        init, addresses, size = saving(self._schedule, [checkpoint for _, checkpoint in kernels.values()])
        functions = []
        for operation in self._usual_blocks:
            trace, checkpoint = kernels[operation.decrypts]
            functions.append((self._driver(operation, placement, addresses[checkpoint]), trace))
        return Outline(strategy, tuple(functions), init, 0, size)

    def _driver(self, operation: Operation, placement: Placement, key_offset: int | None) -> Driver:
        words = self._cipher.block_bits // LANES
        return Driver(operation, self._usual_blocks[operation], placement.blocks, words, key_offset)

    def _outline(
        self,
        strategy: str,
        assigned: Mapping[Operation, Placement],
        free_nots: bool,
        in_place: bool,
        keys: _Keys,
    ) -> Outline:
        context, functions = Context(), []
        for operation, placement in assigned.items():
            kernel = self._rounds(placement, operation.decrypts, free_nots, in_place)
            offset = None
            if self._filling:
                context, slots = context.serving(kernel.wanted(keys.fold), keys.share)
                trace, offset = self._reading(kernel, slots)
            else:
                trace = self._built_in(kernel)
            functions.append((self._driver(operation, placement, offset), trace))
        if self._filling:
            return Outline(strategy, tuple(functions), *self._filling(context), context.size)
        return Outline(strategy, tuple(functions))

    def _place_rounds(self, placement: Placement, decrypts: bool, free_nots: bool, in_place: bool) -> Rounds:
        cipher = self._cipher
        if decrypts and cipher.solved:
            placement = next(iter(self._placements(cipher.solved, placement.strategy.name, placement.blocks)))
        layers = placement.strategy.reordered(cipher.solved if decrypts and cipher.solved else cipher.rounds)
        if decrypts and not cipher.solved:
            layers, placement = decryption(replace(cipher, rounds=tuple(layers))), placement.backward()
        placed = placement.along(placement.strategy.merged(layers))
        kernels = self._circuits.choose(placed, free_nots=free_nots, in_place=in_place)
        return place_rounds(layers, placement, cipher.key_masks, kernels, self._costs)

    def _sift(self, rounds: tuple[Layer, ...], strategy: str, blocks: int) -> dict[Placement, int]:
        return placements(rounds, self._cipher.key_masks, strategy, blocks, LANES, self._costs)

    def _assignments(self, strategy: str) -> Iterator[dict[Operation, Placement]]:
        """A placement for each function: the same for all, or two blocks for those that gain by it."""
        rounds = self._cipher.rounds
        widest = max(len(layer.matrix.rows) for layer in rounds if isinstance(layer, Linear) and layer.routes)
        counts = (1, 2) if 2 * widest <= LANES * STATE_WORDS else (1,)
        with ThreadPoolExecutor() as pool:  # One sieve's synthesis runs beside the other's counting.
            single, *more = pool.map(partial(self._placements, rounds, strategy), counts)
        double: dict[Placement, int] = {}
        if more and 2 * _words(next(iter(single))) <= STATE_WORDS:
            double = {
                each: cost
                for each, cost in more[0].items()
                if cost < 2 * max(single.values()) and _words(each) <= STATE_WORDS
            }
        for placement in [*single, *double]:
            yield dict.fromkeys(self._usual_blocks, placement)
        for one, two in product(single, double):
            gains = {
                operation: operation is not Operation.CBC_ENCRYPT
                and ceil(blocks / 2) * double[two] < blocks * single[one]
                for operation, blocks in self._usual_blocks.items()
            }
            yield {operation: two if gain else one for operation, gain in gains.items()}


def _words(placement: Placement) -> int:
    return max(len(layout.words) for layout in placement.layouts)
