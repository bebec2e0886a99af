"""Basic blocks, the variables that are live after each step, and which of them interfere."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bitslice_gen.backend.allocate.steps import FlatStep
from bitslice_gen.backend.ir import Copy, MachineLabel
from bitslice_gen.backend.isa import Action, Instruction
from bitslice_gen.backend.operands import Reg


@dataclass(frozen=True)
class Ranges:
    """Steps on the variables numbered below `count`."""

    steps: Sequence[FlatStep]
    count: int
    after: Sequence[frozenset[int]]
    """The variables that are live after each step."""
    fixed: frozenset[Reg]
    """The registers that no variable is ever given."""


def jumps(steps: Sequence[FlatStep]) -> dict[int, int]:
    """The index of each branch or jump, and of its label."""
    labels = {
        step.item.name: index for index, step in enumerate(steps) if isinstance(step.item, MachineLabel)
    }
    return {
        index: labels[step.item.destination]
        for index, step in enumerate(steps)
        if isinstance(step.item, Instruction) and step.item.opcode.action in (Action.BRANCH, Action.JUMP)
    }


def basic_blocks(steps: Sequence[FlatStep]) -> dict[range, set[int]]:
    """Each basic block in order, with the variables that are live at its end."""
    targets = jumps(steps)
    starts = sorted({0, len(steps), *targets.values(), *(index + 1 for index in targets)})
    blocks = [range(start, stop) for start, stop in pairwise(starts)]
    live_in: dict[int, set[int]] = {start: set() for start in starts}
    written: dict[range, set[int]] = {block: set() for block in blocks}
    for block in blocks:
        for step in reversed(steps[block.start : block.stop]):
            written[block].update(step.writes)
            live_in[block.start].difference_update(step.writes)
            live_in[block.start].update(step.reads)

    live_out: dict[range, set[int]] = {block: set() for block in blocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            last = steps[block[-1]].item
            successors = [targets[block[-1]]] if block[-1] in targets else []
            if not (isinstance(last, Instruction) and last.opcode.action is Action.JUMP):
                successors.append(block.stop)
            live = set().union(*(live_in[start] for start in successors))
            if live != live_out[block]:
                live_out[block], changed = live, True
                live_in[block.start] |= live - written[block]
    return live_out


def live_after(steps: Sequence[FlatStep]) -> list[frozenset[int]]:
    after = []
    for block, live_out in reversed(basic_blocks(steps).items()):
        live = frozenset(live_out)
        for step in reversed(steps[block.start : block.stop]):
            after.append(live)
            # Most steps work in place on values that stay live, and can share one set.
            if not (live.issuperset(step.reads) and step.writes == step.reads[: len(step.writes)]):
                live = live.difference(step.writes).union(step.reads)
    return after[::-1]


def interference(ranges: Ranges) -> list[set[int]]:
    """For each variable, those that one of its writes must not overwrite."""
    others: list[set[int]] = [set() for _ in range(ranges.count)]
    for step, live in zip(ranges.steps, ranges.after):
        if len(step.writes) > 1:
            live = live.union(step.writes)
        if isinstance(step.item, Copy):
            # A copy may share its source's register for as long as neither is written.
            for target, source in zip(step.writes, step.reads):
                others[target] |= live if source in step.writes else live - {source}
        else:
            for variable in step.writes:
                others[variable] |= live
    for variable, rest in enumerate(others):
        rest.discard(variable)
    return others


def pressures(ranges: Ranges) -> list[int]:
    """How many registers are in use as each step ends, not counting the fixed ones."""
    fixed = ranges.fixed
    return [
        len(live) - len(fixed & live) + sum([each not in live and each not in fixed for each in step.writes])
        for step, live in zip(ranges.steps, ranges.after)
    ]


def references(steps: Sequence[FlatStep]) -> dict[int, list[int]]:
    """The steps that read or write each variable."""
    found = defaultdict(list)
    for index, step in enumerate(steps):
        for variable in {*step.reads, *step.writes}:
            found[variable].append(index)
    return found
