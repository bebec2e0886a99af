"""Brings the number of values in registers down to what the machine has, in one of two ways.

`park` pushes idle values and pops them later. That needs no frame and leaves Y free, but works only where
the pushes and pops nest. `spill` always works: it gives values a home that colouring can put in a frame.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count, pairwise

from bitslice_gen.avr.allocate.costs import Costs
from bitslice_gen.avr.allocate.liveness import basic_blocks, jumps, live_after
from bitslice_gen.avr.allocate.steps import REGISTERS, Step, copy_step, instruction_step
from bitslice_gen.avr.ir import Copy
from bitslice_gen.avr.isa import ZERO, Reg, ins


def pressures(steps: Sequence[Step], after: Sequence[frozenset[int]]) -> list[int]:
    """How many registers other than r1 are in use as each step ends."""
    return [
        len(live) - (ZERO in live) + sum([each not in live and each != ZERO for each in step.writes])
        for step, live in zip(steps, after)
    ]


def _references(steps: Sequence[Step]) -> dict[int, list[int]]:
    references = defaultdict(list)
    for index, step in enumerate(steps):
        for variable in {*step.reads, *step.writes}:
            references[variable].append(index)
    return references


def park(steps: Sequence[Step], registers: int, costs: Costs) -> list[Step] | None:
    """The steps with pushes and pops added, or None if that cannot free enough registers."""
    after = live_after(steps)
    excess = {
        i: pressure - registers for i, pressure in enumerate(pressures(steps, after)) if pressure > registers
    }
    references, stretches = _references(steps), _Stretches(steps, costs)
    parked: list[tuple[int, range]] = []
    while excess:
        crowded = sorted(excess)
        worst = max(crowded, key=excess.__getitem__)
        options = []
        for variable in after[worst].difference(range(REGISTERS), (v for v, span in parked if worst in span)):
            # Where the value is neither used nor already parked.
            busy = [-1, *references[variable], len(steps) - 1]
            busy += [end for other, span in parked if other == variable for end in (span[0], span[-1])]
            if worst in busy:
                continue
            idle = range(max(i for i in busy if i < worst) + 1, min(i for i in busy if i > worst))
            for cost, span in stretches.around(worst, idle, [span for _, span in parked]):
                relieved = bisect_left(crowded, span.stop) - bisect_left(crowded, span.start)
                options.append((Fraction(cost, relieved), -len(span), variable, span.start, span.stop))
        if not options:
            return None
        *_, variable, start, stop = min(options)
        parked.append((variable, range(start, stop)))
        excess = {
            i: left
            for i, over in excess.items()
            if (left := over - (start <= i < stop and variable in after[i]))
        }

    pushes, pops = defaultdict(list), defaultdict(list)
    for variable, span in sorted(parked, key=lambda entry: -len(entry[1])):
        pushes[span[0]].append(instruction_step(ins("push", Reg(variable)), stretches.block_at(span.start)))
        pops[span[-1]].append(instruction_step(ins("pop", Reg(variable)), stretches.block_at(span.stop)))
    return [new for i, step in enumerate(steps) for new in (*pushes.get(i, ()), step, *pops.get(i, [])[::-1])]


class _Stretches:
    """Finds runs of steps that are entered only at the top and left only at the bottom.

    Gap i lies just before step i. Two gaps bound such a run exactly when the same jumps pass over both.
    """

    def __init__(self, steps: Sequence[Step], costs: Costs) -> None:
        self._steps, self._costs = steps, costs
        self._jumps = [range(min(ends) + 1, max(ends) + 1) for ends in jumps(steps).items()]
        borders = [i for i in range(1, len(steps)) if steps[i - 1].block != steps[i].block]
        self._landmarks = {*borders, *(end for jump in self._jumps for end in (jump.start, jump.stop))}
        self._landmarks |= {gap - 1 for gap in self._landmarks}

    def block_at(self, gap: int) -> int:
        """The block that an instruction in this gap belongs to: the rarer one, between two."""
        return min((step.block for step in self._steps[max(gap - 1, 0) : gap + 1]), key=self._costs.access)

    def around(self, index: int, within: range, taken: Sequence[range]) -> Iterator[tuple[int, range]]:
        """Runs that hold step `index` and nest with those `taken`, each with the cost of a push and a pop."""
        gaps = {within.start, within.stop, index, index + 1, *self._landmarks}
        gaps.update(end for span in taken for end in (span.start, span.stop))
        # For each set of jumps overhead and each cost, the gaps on either side.
        sides: dict[tuple[bool, ...], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for gap in sorted(gaps):
            if within.start <= gap <= within.stop:
                sides[tuple([gap in jump for jump in self._jumps])][gap > index].append(gap)
        for starts, stops in sides.values():
            for start in sorted(starts, key=lambda gap: (self._cost(gap), gap)):
                nested = [stop for stop in stops if not any(_cross(start, stop, span) for span in taken)]
                if nested:
                    stop = min(reversed(nested), key=self._cost)
                    yield self._cost(start) + self._cost(stop), range(start, stop)
                    break

    def _cost(self, gap: int) -> int:
        return self._costs.access(self.block_at(gap))


def _cross(start: int, stop: int, span: range) -> bool:
    return start < span.start < stop < span.stop or span.start < start < span.stop < stop


def spill(steps: Sequence[Step], registers: int, costs: Costs) -> list[Step]:
    """Cuts chosen variables into short visits to a register, between which they rest under their old name."""
    references = _references(steps)
    cuts = _choose_cuts(steps, references, registers, costs)
    after, names = live_after(steps), count(max([REGISTERS, *references]) + 1)
    renames: dict[int, dict[int, int]] = defaultdict(dict)
    loads, stores = defaultdict(list), defaultdict(list)
    for variable, starts in sorted(cuts.items()):
        for start, stop in pairwise([*sorted(starts), len(references[variable])]):
            visit = references[variable][start:stop]
            first, last = steps[visit[0]], steps[visit[-1]]
            if len(visit) == 1 and isinstance(first.item, Copy):
                continue  # A copy can reach the frame itself.
            name = next(names)
            for index in visit:
                renames[index][variable] = name
            if variable in first.reads:
                loads[visit[0]].append(copy_step((name,), (variable,), first.block))
            if variable in after[visit[-1]] and any(variable in steps[index].writes for index in visit):
                stores[visit[-1]].append(copy_step((variable,), (name,), last.block))
    result = []
    for index, step in enumerate(steps):
        reads, writes = (tuple(renames[index].get(v, v) for v in side) for side in (step.reads, step.writes))
        result += [*loads[index], step._replace(reads=reads, writes=writes), *stores[index]]
    return result


def _choose_cuts(
    steps: Sequence[Step], references: dict[int, list[int]], registers: int, costs: Costs
) -> dict[int, set[int]]:
    """For each spilled variable, which of its references start a visit. No visit leaves its basic block.

    This is Belady's rule with prices: evict what frees a register for longest at the least cost.
    """
    block_of = [block.start for block in basic_blocks(steps) for _ in block]
    after = live_after(steps)
    cuts: dict[int, set[int]] = {}
    borders = {
        variable: {0, *(n for n in range(1, len(at)) if block_of[at[n - 1]] != block_of[at[n]])}
        for variable, at in references.items()
    }

    def price(variable: int, upcoming: int, index: int) -> tuple[int, int]:
        at = references[variable]
        starts = {upcoming % len(at)} | (set() if variable in cuts else borders[variable])
        cost = sum(costs.access(steps[at[n]].block) for n in starts)
        return (cost << 16) // ((at[upcoming % len(at)] - index) % len(steps) or len(steps)), variable

    for index, pressure in enumerate(pressures(steps, after)):
        if pressure <= registers:
            continue
        resident = {}
        for variable in after[index].difference(range(REGISTERS)):
            upcoming = bisect_left(references[variable], index + 1)
            if variable not in cuts or upcoming % len(references[variable]) not in cuts[variable]:
                resident[variable] = upcoming
            elif variable not in steps[index].writes or isinstance(steps[index].item, Copy):
                pressure -= 1
        following = steps[index + 1]
        # What the next instruction loads needs room too.
        needed = set() if isinstance(following.item, Copy) else set(following.reads)
        pressure += sum(variable in cuts and variable not in resident for variable in needed)
        if pressure > registers:
            needed.update(() if isinstance(steps[index].item, Copy) else steps[index].writes)
            victims = sorted(price(v, upcoming, index) for v, upcoming in resident.items() if v not in needed)
            for _, variable in victims[: pressure - registers]:
                cuts.setdefault(variable, set(borders[variable])).add(
                    resident[variable] % len(references[variable])
                )
    return cuts
