"""Frees registers by pushing idle values and popping them later.

That needs no frame and no frame pointer, but it works only where the pushes and pops nest. Gap i is the point
just before step i, and a span is the run of steps between two gaps.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bitslice_gen.backend.allocate.liveness import Ranges, jumps, pressures, references
from bitslice_gen.backend.allocate.ranges import split_ranges
from bitslice_gen.backend.allocate.steps import instruction_step
from bitslice_gen.backend.allocate.tariff import Tariff
from bitslice_gen.backend.operands import FIRST_VIRTUAL, Reg
from bitslice_gen.backend.processor import Processor

_MOST_PARKED = 64
"""A routine that needs more pushes than this is better off with a frame. A guess."""


def park(ranges: Ranges, registers: int, processor: Processor, tariff: Tariff) -> Ranges | None:
    """Adds the pushes and pops that bring the pressure down to `registers`, if any do."""
    excess = {index: used - registers for index, used in enumerate(pressures(ranges)) if used > registers}
    if not excess:
        return ranges
    steps, after, uses = ranges.steps, ranges.after, references(ranges.steps)
    # An instruction between two blocks goes into the rarer one.
    blocks = [min(a.block, b.block, key=tariff.times.__getitem__) for a, b in zip([steps[0], *steps], steps)]
    gap_costs = [tariff.access[block] for block in blocks]
    overhead = [range(min(ends) + 1, max(ends) + 1) for ends in jumps(steps).items()]
    landmarks = {gap for gap in range(1, len(steps)) if steps[gap - 1].block != steps[gap].block}
    landmarks.update(gap - shift for gaps in overhead for gap in (gaps.start, gaps.stop) for shift in (0, 1))

    parked: list[tuple[int, range]] = []
    while excess:
        crowded, worst = list(excess), max(excess, key=excess.__getitem__)
        spans = _Spans(worst, overhead, [span for _, span in parked], landmarks, gap_costs)
        options = []
        for variable in after[worst].difference(range(FIRST_VIRTUAL)):
            idle = _idle_span(
                worst, uses[variable], [span for v, span in parked if v == variable], len(steps)
            )
            for start, stop in spans.within(idle.start, idle.stop) if idle else ():
                relieved = bisect_left(crowded, stop) - bisect_left(crowded, start)
                cost = (gap_costs[start] + gap_costs[stop]) // relieved
                options.append((cost, start - stop, variable, start, stop))
        if not options or len(parked) == _MOST_PARKED:
            return None
        *_, variable, start, stop = min(options)
        parked.append((variable, range(start, stop)))
        for index in crowded[bisect_left(crowded, start) : bisect_left(crowded, stop)]:
            excess[index] -= variable in after[index]
            if not excess[index]:
                del excess[index]

    pushes, pops = defaultdict(list), defaultdict(list)
    for variable, span in sorted(parked, key=lambda entry: -len(entry[1])):
        push, pop = processor.push(Reg(variable)), processor.pop(Reg(variable))
        pushes[span[0]].append(instruction_step(push, blocks[span.start], processor.isa))
        pops[span[-1]].append(instruction_step(pop, blocks[span.stop], processor.isa))
    result = [new for index, step in enumerate(steps) for new in (*pushes[index], step, *pops[index][::-1])]
    return split_ranges(result, ranges.fixed)


def _idle_span(index: int, uses: Sequence[int], parked: Sequence[range], length: int) -> range:
    """The steps around `index` in which a variable is neither used nor parked. The `Return` is never one."""
    busy = sorted([-1, *uses, *(end for span in parked for end in (span[0], span[-1])), length - 1])
    following = bisect_left(busy, index)
    if busy[following] == index or any(index in span for span in parked):
        return range(0)
    return range(busy[following - 1] + 1, busy[following])


class _Spans:
    """The spans around one step at whose ends a push and its pop may stand.

    Such a span is entered only at the top and left only at the bottom, and nests with those already taken.
    That is so exactly when both of its gaps lie under the same jumps and inside the same taken spans.
    """

    def __init__(
        self,
        index: int,
        overhead: Sequence[range],
        taken: Sequence[range],
        landmarks: set[int],
        costs: Sequence[int],
    ) -> None:
        self._index, self._overhead, self._taken, self._costs = index, overhead, taken, costs
        self._gaps = landmarks.union((index, index + 1), *((span.start, span.stop) for span in taken))
        self._contexts: dict[int, set[tuple[bool, ...]]] = {}

    def within(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """For each context, the cheapest and then widest span between two gaps."""
        starts: dict[tuple[bool, ...], int] = {}
        stops: dict[tuple[bool, ...], int] = {}
        gaps = [first, last, *(gap for gap in self._gaps if first < gap < last)]
        for gap in sorted(gaps, key=lambda gap: (self._costs[gap], -abs(gap - self._index))):
            for context in self._contexts_of(gap):
                (stops if gap > self._index else starts).setdefault(context, gap)
        return ((start, stops[context]) for context, start in starts.items() if context in stops)

    def _contexts_of(self, gap: int) -> set[tuple[bool, ...]]:
        """A gap at the very end of a taken span may count as inside it or outside."""
        if gap not in self._contexts:
            under = [gap in gaps for gaps in self._overhead]
            inside = [span.start < gap < span.stop for span in self._taken]
            touching = [
                within or (self._index in span and gap in (span.start, span.stop))
                for within, span in zip(inside, self._taken)
            ]
            self._contexts[gap] = {(*under, *inside), (*under, *touching)}
        return self._contexts[gap]
