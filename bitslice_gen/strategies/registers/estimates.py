"""What the parts of a plan will cost, from selecting their instructions but not yet allocating them.

What allocation will add is guessed: the saves, the spills, and the moves that put words back in their
registers at the end of a loop or a subroutine.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NamedTuple

from bitslice_gen.strategies.common.fragments import Circuit, Lookups
from bitslice_gen.strategies.registers.operands import Operand, Runs, operands, row
from bitslice_gen.strategies.registers.plan import Driver
from bitslice_gen.strategies.registers.steps import LoadKey, MixKey, Step, Transform, WriteKey, core
from bitslice_gen.strategies.registers.write_steps import StepWriter
from bitslice_gen.targets.avr.ir import Copy, Item
from bitslice_gen.targets.avr.isa import Instruction
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.select import LANES, STATE_WORDS, Selector
from bitslice_gen.targets.avr.snippets import side_by_side
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Apply, Block, Index, Move, Op
from bitslice_gen.words.loops import Loop, Shape, Site, walk
from bitslice_gen.words.modes import write_function


@dataclass(slots=True)
class Cost:
    cycles: float = 0
    flash: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cycles + other.cycles, self.flash + other.flash)

    def times(self, runs: float, copies: int = 1) -> "Cost":
        return Cost(self.cycles * runs, self.flash * copies)

    def at(self, byte_price: float) -> float:
        return self.cycles + byte_price * self.flash


class Way(NamedTuple):
    outlined: bool
    looped: bool


Bill = dict[Way, tuple[Cost, int]]
"""For each way to write a step: the cost of all its sites in one shape, and the bytes that they share."""

_CALL, _RETURN = Cost(3, 2), Cost(4, 2)
_LOOP, _LOOP_ENTRY = Cost(3, 4), Cost(1, 2)
_SAVE, _MOVE = Cost(4, 4), Cost(1, 2)
_CALL_SAVED, _CLOBBERED = 18, 12
_OVERHEAD = 9
"""The registers that a routine needs beside its state: temporaries, pointers and counts."""


@lru_cache(maxsize=4096)
def bills(shape: Shape, part: Part) -> tuple[Cost, dict[Step, Bill]]:
    """The cost of one run of the shape: of its loops themselves, and of each different step."""
    loops = Cost()
    sites: dict[Step, list[Runs]] = {}
    for node, times in walk(shape.nest):
        if isinstance(node, Loop):
            each = _LOOP + _restoring(
                [site.step for site in node.head + node.tail if isinstance(site, Site)], part
            )
            loops += each.times(times * node.count) + _LOOP_ENTRY.times(times, 1 + bool(node.head))
        else:
            sites.setdefault(core(node.step), []).append(shape.runs(node))
    return loops, {step: _bill(step, runs, part) for step, runs in sites.items()}


def _bill(step: Step, sites: Sequence[Runs], part: Part) -> Bill:
    bill = {}
    runs = sum(sites, ())
    for looped in (False, True) if isinstance(step, Transform) else (False,):
        alike = Counter(sites).items()
        bill[Way(False, looped)] = (
            sum((_site(step, site, looped, part).times(n, n) for site, n in alike), Cost()),
            0,
        )
        if _can_outline(step):
            code, table = _step(step, operands(runs), looped, part), _table(runs)
            code += _restoring([step] * (not looped), part) + _RETURN
            calls = _CALL.times(len(runs), len(sites)) + code.times(len(runs), 0)
            bill[Way(True, looped)] = calls + table, code.flash
    return bill


@lru_cache(maxsize=16384)
def _site(step: Step, runs: Runs, looped: bool, part: Part) -> Cost:
    return _step(step, operands(runs), looped, part).times(len(runs)) + _table(runs)


def _table(runs: Runs) -> Cost:
    return Cost(0, len(runs) * len(row(operands(runs), runs[0], LANES)))


def _restoring(steps: Iterable[Step], part: Part) -> Cost:
    """The moves that undo what the steps' circuits do to the order of the registers."""
    fragments = [step.fragment for step in map(core, steps) if isinstance(step, Transform)]
    displaced = sum(_displaced(piece.circuit, part) for fragment in fragments for piece in fragment.pieces)
    moves = min(displaced, max((len(fragment.outputs) for fragment in fragments), default=0)) * 5 // 8
    return _MOVE.times(moves, moves)


def _displaced(circuit: Circuit | Lookups, part: Part) -> int:
    if isinstance(circuit, Lookups):
        return 0
    snippet = side_by_side(circuit, 1, part)
    return sum(before != after for before, after in zip(snippet.inputs, snippet.outputs))


def _can_outline(step: Step) -> bool:
    results = len(step.fragment.outputs) if isinstance(step, Transform) else 0
    return max(step.width, results) <= STATE_WORDS and not isinstance(step, LoadKey | WriteKey | MixKey)


@lru_cache(maxsize=16384)
def _step(step: Step, chosen: tuple[Operand, ...], looped: bool, part: Part) -> Cost:
    out = Builder("", LANES, 1)
    state = StepWriter.fresh(out, lambda _: 0, lambda _: "").write(
        step, chosen, out.words(step.width), looped
    )
    spilled = max(len(state) + _OVERHEAD - _CALL_SAVED - _CLOBBERED, 0)
    return _blocks(out.blocks, part) + _SAVE.times(spilled, spilled)


def driver_cost(driver: Driver, part: Part) -> Cost:
    return _driver(replace(driver, key_offset=driver.key_offset and 1), part)


@cache
def _driver(driver: Driver, part: Part) -> Cost:
    out = Builder("", LANES, 1)
    parameters = write_function(out, driver, lambda state, _: state)
    return _blocks(out.blocks, part) + frame_cost(driver.blocks * driver.block_words + len(parameters))


def frame_cost(words: int) -> Cost:
    """What an exported function pays to enter and leave, with this many words in its state."""
    saved = min(max(words + _OVERHEAD + 4 - _CLOBBERED, 0), _CALL_SAVED)
    return _SAVE.times(saved, saved) + _RETURN


def _blocks(blocks: Iterable[Block], part: Part) -> Cost:
    return sum((_op(op, part).times(block.times) for block in blocks for op in block.ops), Cost())


@lru_cache(maxsize=16384, typed=True)
def _op(op: Op, part: Part) -> Cost:
    match op:
        case Apply(_, circuit, arguments):
            return _items(side_by_side(circuit, len(arguments), part).code, part)
        case Move(targets, sources):
            # Only a move within one set of variables, as when a queue advances, is sure to remain.
            shifted = sum(source in targets and source != target for target, source in zip(targets, sources))
            distance = next((targets.index(source) for source in sources if source in targets), 0)
            moves = shifted if distance % 2 else (shifted + distance) * 3 // 4
            return _MOVE.times(moves, moves)
        case Index():
            return _items(Selector(part).code([op]), part)
        case _:
            return _items((item for item in Selector(part).code([op]) if not isinstance(item, Copy)), part)


def _items(items: Iterable[Item], part: Part) -> Cost:
    cycles = flash = 0
    for item in items:
        if isinstance(item, Instruction):
            cycles, flash = cycles + item.cycles(part), flash + item.size
        elif isinstance(item, Copy):
            moves = -(-len(item.targets) // 2)
            cycles, flash = cycles + moves, flash + 2 * moves
    return Cost(cycles, flash)
