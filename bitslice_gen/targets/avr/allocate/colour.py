"""Gives every variable a place, by stating the true cost of each choice to the native search.

A place below 32 is a register, and place 32 + n is slot n of the frame. Register classes are costs and not
constraints, since lowering can take any operand through a temporary.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from bitslice_gen._native import colour_graph
from bitslice_gen.targets.avr.allocate.costs import Costs
from bitslice_gen.targets.avr.allocate.liveness import Ranges, interference
from bitslice_gen.targets.avr.allocate.steps import ANY, REGISTERS, UPPER, WORDS, Step, Variables
from bitslice_gen.targets.avr.ir import Copy

_MOVES_PER_VARIABLE = 50
_MIN_MOVES = 8000
_MORE_MOVES = 1000
"""For each further attempt. A slower cooling takes the search another way."""
_FORBIDDEN = 1 << 44


@dataclass(frozen=True)
class Colouring:
    ranges: Ranges
    places: Sequence[int]

    @cached_property
    def slots(self) -> int:
        return max(self.places) + 1 - REGISTERS


def colour(
    ranges: Ranges, prices: Mapping[int, int], costs: Costs, *, framed: bool, attempt: int
) -> Colouring:
    """`prices` has the registers to choose from, each with the cost of using it at all.

    Unless the routine is `framed`, a slot is the last resort.
    """
    steps, count, others = ranges.steps, ranges.count, interference(ranges)
    weights: Counter[tuple[str, Variables, int]] = Counter()
    for step in steps:
        for kind, variables, detail, weight in _wishes(step, costs, framed):
            weights[kind, variables, detail] += weight
    terms = [(kind, variables, weight, detail) for (kind, variables, detail), weight in weights.items()]
    if not framed:
        terms += [("class", (v,), _FORBIDDEN, _mask(ANY)) for v in range(REGISTERS, count)]
    moves = _MIN_MOVES + _MORE_MOVES * attempt + _MOVES_PER_VARIABLE * (count - REGISTERS)
    colours = colour_graph(
        [list(each) for each in others], terms, list(prices.items()), moves if count > REGISTERS else 0
    )
    return Colouring(ranges, _with_slots(list(colours), steps, others))


def _wishes(step: Step, costs: Costs, framed: bool) -> Iterator[tuple[str, Variables, int, int]]:
    if isinstance(step.item, Copy):
        ends = tuple(variable for move in zip(step.writes, step.reads) for variable in move)
        yield "copy", ends, costs.access(step.block), costs.move(step.block)
    for demand in step.demands:
        reads, writes = step.reads[demand.reads], step.writes[demand.writes]
        if reads and writes and reads != writes:
            yield "tie", (*writes, step.reads[0], step.reads[-1]), 0, costs.move(step.block)
        variables, trips = writes or reads, bool(reads) + bool(writes)
        if framed:
            for variable in reads + writes:
                yield "class", (variable,), _mask(ANY), costs.access(step.block)
        if demand.homes is ANY:
            continue
        # A detour costs its moves, and something for the risk that no register is free for it.
        detour = (trips + demand.width**2) * costs.move(step.block)
        if demand.homes is WORDS:
            yield "pair", variables, _mask(WORDS), costs.of(0, 2)
            for variable in variables:
                yield "class", (variable,), _mask(UPPER), detour // 2
        else:
            yield "pair" if demand.width == 2 else "class", variables, _mask(demand.homes), detour


@cache
def _mask(homes: frozenset[Variables]) -> int:
    return sum(1 << home[0] for home in homes)


def _with_slots(places: list[int], steps: Sequence[Step], others: Sequence[set[int]]) -> list[int]:
    """Spreads the variables in memory over slots, with the two ends of a copy in one slot where it can."""
    waiting = [variable for variable, place in enumerate(places) if place >= REGISTERS]
    if not waiting:
        return places
    partners = defaultdict(list)
    for step in steps:
        if isinstance(step.item, Copy):
            for target, source in zip(step.writes, step.reads):
                partners[max(target, source)].append(min(target, source))
    for position, variable in enumerate(waiting):
        taken = {places[v] for v in waiting[:position] if v in others[variable] or variable in others[v]}
        choices = [*(places[v] for v in partners[variable]), *range(REGISTERS, REGISTERS + len(taken) + 1)]
        places[variable] = next(place for place in choices if place >= REGISTERS and place not in taken)
    return places
