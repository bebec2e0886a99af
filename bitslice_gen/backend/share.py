"""Makes a subroutine of each run of instructions that stands in several places, where that saves flash.

The runs are of allocated code and never touch the stack, so a call and a return change nothing for them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bitslice_gen.backend.calls import users
from bitslice_gen.backend.ir import Item, MachineBlock, MachineRoutine
from bitslice_gen.backend.isa import Action, Instruction
from bitslice_gen.backend.processor import Processor

_SHAREABLE = (Action.COMPUTE, Action.MOVE, Action.CALL)
_PART = "__part"


class _Place(NamedTuple):
    routine: str
    block: int
    position: int


class _Repeat(NamedTuple):
    code: tuple[Instruction, ...]
    places: list[Sequence[_Place]]
    """Of each instruction of each occurrence."""


class _Sizes(NamedTuple):
    near_call: int
    far_call: int
    ret: int


def share(routines: Sequence[MachineRoutine], processor: Processor) -> list[MachineRoutine]:
    """Takes the run that saves most, until none saves anything."""
    if not processor.isa.convention.return_bytes:
        return list(routines)  # A new call would overwrite the link register.
    call, ret = processor.isa.shortest(Action.CALL), processor.isa.shortest(Action.RETURN)
    sizes = _Sizes(call.size, processor.far(call(_PART)).size, ret.size)
    result = {routine.name: routine for routine in routines}
    while True:
        saving = partial(_saving, users(result.values()), sizes)
        best = max(_repeats(result), key=saving, default=None)
        if best is None or saving(best) <= 0:
            return list(result.values())
        host = best.places[0][0].routine.partition(_PART)[0]
        name = f"{host}{_PART}{len(result) - len(routines)}"
        result[name] = _subroutine(name, best, ret(), result)
        for run in reversed(best.places):
            result[run[0].routine] = _calling(call(name), run, result[run[0].routine])


def _repeats(routines: Mapping[str, MachineRoutine]) -> Iterator[_Repeat]:
    """Every run that stands twice without overlapping, found by extending the shorter ones."""
    places, items = list[_Place](), list[Item]()
    for name, routine in routines.items():
        for number, block in enumerate(routine.blocks):
            places += (_Place(name, number, index) for index in range(len(block.code)))
            items += block.code
    # Equal instructions get one number, which is quicker to compare. What cannot be shared gets None.
    numbers: dict[Item, int] = {}
    text = [numbers.setdefault(item, len(numbers)) if _is_shareable(item) else None for item in items]
    pending: list[tuple[tuple[Instruction, ...], Sequence[int]]] = [((), range(len(items)))]
    while pending:
        code, starts = pending.pop()
        following = defaultdict(list)
        for start in starts:
            if (letter := text[start + len(code)]) is not None:  # A routine's return ends every run.
                following[letter].append(start)
        for alike in following.values():
            item, apart = items[alike[0] + len(code)], alike[:1]
            assert isinstance(item, Instruction)
            longer = (*code, item)
            for start in alike:
                if start >= apart[-1] + len(longer):
                    apart.append(start)
            if len(apart) > 1:
                pending.append((longer, alike))
                yield _Repeat(longer, [places[start : start + len(longer)] for start in apart])


def _is_shareable(item: Item) -> bool:
    return isinstance(item, Instruction) and item.opcode.action in _SHAREABLE and not item.opcode.anchored


def _saving(needed_by: Mapping[str, frozenset[str]], sizes: _Sizes, repeat: _Repeat) -> int:
    """Routines lie in one section if the same functions need them, and a call out of it is longer."""

    def call(caller: frozenset[str], callee: frozenset[str]) -> int:
        return sizes.near_call if caller == callee else sizes.far_call

    def size(home: frozenset[str]) -> int:
        return sum(
            call(home, needed_by[item.destination]) if item.opcode.action is Action.CALL else item.size
            for item in repeat.code
        )

    homes = [needed_by[run[0].routine] for run in repeat.places]
    home = frozenset[str]().union(*homes)
    returning = 0 if repeat.code[-1].opcode.action is Action.CALL else sizes.ret
    return sum(size(each) - call(each, home) for each in homes) - size(home) - returning


def _subroutine(
    name: str, repeat: _Repeat, ret: Instruction, routines: Mapping[str, MachineRoutine]
) -> MachineRoutine:
    """Each instruction keeps the titles that it stood under."""
    homes = [[routines[place.routine].blocks[place.block] for place in run] for run in repeat.places]
    times, titles = sum(run[0].times for run in homes), list(map(_titles, zip(*homes)))
    titled = groupby(zip([*titles, titles[-1]], [*repeat.code, ret]), itemgetter(0))
    blocks = (MachineBlock(title, "", times, tuple(item for _, item in code)) for title, code in titled)
    return MachineRoutine(name, False, (), tuple(blocks))


def _calling(call: Instruction, run: Sequence[_Place], routine: MachineRoutine) -> MachineRoutine:
    first, last, blocks = run[0], run[-1], list(routine.blocks)
    covered = blocks[first.block : last.block + 1]
    before, after = covered[0].code[: first.position], covered[-1].code[last.position + 1 :]
    if len(covered) == 1:
        blocks[first.block] = replace(covered[0], code=(*before, call, *after))
    else:
        blocks[first.block : last.block + 1] = [
            replace(covered[0], code=before),
            MachineBlock(_titles(covered), "", covered[0].times, (call,)),
            replace(covered[-1], code=after),
        ]
    return replace(routine, blocks=tuple(blocks))


def _titles(blocks: Sequence[MachineBlock]) -> str:
    titles = (title for block in blocks if block.title for title in block.title.split(", "))
    return ", ".join(dict.fromkeys(titles))
