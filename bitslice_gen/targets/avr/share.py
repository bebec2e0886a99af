"""Makes a subroutine of each run of instructions that stands in several places, where that saves flash.

The runs are of allocated code and never touch the stack, so a call and a return change nothing for them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bitslice_gen.targets.avr.calls import users
from bitslice_gen.targets.avr.ir import Block, Item, Routine
from bitslice_gen.targets.avr.isa import OPPOSITE, Instruction, ins
from bitslice_gen.targets.avr.parts import Part

_BOUND = {*OPPOSITE, "rjmp", "ret", "push", "pop", "in", "out", "cli", "holds"}
"""These mean something else in a subroutine."""
_WORD = 2
_PART = "__part"


class _Place(NamedTuple):
    routine: str
    block: int
    position: int


class _Repeat(NamedTuple):
    code: tuple[Instruction, ...]
    places: list[Sequence[_Place]]
    """Of each instruction of each occurrence."""


def share(routines: Sequence[Routine], part: Part) -> list[Routine]:
    """Takes the run that saves most, until none saves anything."""
    result = {routine.name: routine for routine in routines}
    while True:
        needed_by = users(result.values())
        best = max(_repeats(result), key=lambda each: _saving(each, needed_by, part), default=None)
        if best is None or _saving(best, needed_by, part) <= 0:
            return list(result.values())
        host = best.places[0][0].routine.partition(_PART)[0]
        name = f"{host}{_PART}{len(result) - len(routines)}"
        result[name] = _subroutine(name, best, result)
        for run in reversed(best.places):
            result[run[0].routine] = _calling(name, run, result[run[0].routine])


def _repeats(routines: Mapping[str, Routine]) -> Iterator[_Repeat]:
    """Every run that stands twice without overlapping, found by extending the shorter ones."""
    places, items = list[_Place](), list[Item]()
    for name, routine in routines.items():
        for number, block in enumerate(routine.blocks):
            places += (_Place(name, number, index) for index in range(len(block.code)))
            items += block.code
    pending: list[tuple[tuple[Instruction, ...], Sequence[int]]] = [((), range(len(items)))]
    while pending:
        code, starts = pending.pop()
        following = defaultdict(list)
        for start in starts:
            item = items[start + len(code)]  # Each routine ends with a `ret`, which ends every run.
            if isinstance(item, Instruction) and item.mnemonic not in _BOUND:
                following[item].append(start)
        for item, alike in following.items():
            longer, apart = (*code, item), alike[:1]
            for start in alike:
                apart += [start] * (start >= apart[-1] + len(longer))
            if len(apart) > 1:
                pending.append((longer, alike))
                yield _Repeat(longer, [places[start : start + len(longer)] for start in apart])


def _saving(repeat: _Repeat, needed_by: Mapping[str, frozenset[str]], part: Part) -> int:
    """Routines lie in one section if the same functions need them, and a call out of it is longer."""

    def call(caller: frozenset[str], callee: frozenset[str]) -> int:
        return _WORD * (1 + (part.has_call and caller != callee))

    def size(home: frozenset[str]) -> int:
        return sum(
            call(home, needed_by[str(item.operands[0])]) if item.mnemonic == "rcall" else item.size
            for item in repeat.code
        )

    homes = [needed_by[run[0].routine] for run in repeat.places]
    home = frozenset[str]().union(*homes)
    returning = _WORD * (repeat.code[-1].mnemonic != "rcall")
    return sum(size(each) - call(each, home) for each in homes) - size(home) - returning


def _subroutine(name: str, repeat: _Repeat, routines: Mapping[str, Routine]) -> Routine:
    """Each instruction keeps the titles that it stood under."""
    homes = [[routines[place.routine].blocks[place.block] for place in run] for run in repeat.places]
    times, titles = sum(run[0].times for run in homes), list(map(_titles, zip(*homes)))
    titled = groupby(zip([*titles, titles[-1]], [*repeat.code, ins("ret")]), itemgetter(0))
    blocks = (Block(title, "", times, tuple(item for _, item in code)) for title, code in titled)
    return Routine(name, False, (), tuple(blocks))


def _calling(name: str, run: Sequence[_Place], routine: Routine) -> Routine:
    first, last, blocks = run[0], run[-1], list(routine.blocks)
    covered = blocks[first.block : last.block + 1]
    before, after = covered[0].code[: first.position], covered[-1].code[last.position + 1 :]
    if len(covered) == 1:
        blocks[first.block] = replace(covered[0], code=(*before, ins("rcall", name), *after))
    else:
        blocks[first.block : last.block + 1] = [
            replace(covered[0], code=before),
            Block(_titles(covered), "", covered[0].times, (ins("rcall", name),)),
            replace(covered[-1], code=after),
        ]
    return replace(routine, blocks=tuple(blocks))


def _titles(blocks: Sequence[Block]) -> str:
    titles = (title for block in blocks if block.title for title in block.title.split(", "))
    return ", ".join(dict.fromkeys(titles))
