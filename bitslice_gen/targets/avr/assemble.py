"""Takes a word program through selection, allocation and linking, and counts what comes out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise

from bitslice_gen.targets.avr.allocate import Allocated, allocate
from bitslice_gen.targets.avr.calls import callee, falling_through, instructions, users, with_tail_call
from bitslice_gen.targets.avr.ir import Block, Call, Item, Label, Routine
from bitslice_gen.targets.avr.isa import OPPOSITE, Instruction, ins
from bitslice_gen.targets.avr.link import link
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.select import select
from bitslice_gen.targets.avr.share import share
from bitslice_gen.words.ir import Program

_ATTEMPTS = 4
"""At allocating each routine of a compact program."""
_SAVE_BYTES = 4
_THREADS = 4


@dataclass(frozen=True)
class Assembly:
    program: Program
    selected: tuple[Routine, ...]
    sections: Mapping[str, tuple[Routine, ...]]
    stack: int
    """The deepest of any function, with its return address."""
    cycles: Mapping[str, float]
    """Of each routine's usual call, to within a cycle or two for each branch that it takes."""

    @cached_property
    def routines(self) -> list[Routine]:
        return [routine for routines in self.sections.values() for routine in routines]

    @property
    def flash(self) -> int:
        tables = sum(-(-sum(map(len, rows)) // 2) * 2 for rows in self.program.tables.values())
        return tables + sum(size(block) for routine in self.routines for block in routine.blocks)


def assemble(program: Program, part: Part, byte_price: float) -> Assembly:
    selected = tuple(select(routine, part) for routine in program.routines)
    allocated = _allocate_all(selected, part, byte_price, _ATTEMPTS if program.compact else 1)
    exported = {routine.name for routine in program.routines if routine.exported}
    routines = [replace(each.routine, exported=name in exported) for name, each in allocated.items()]
    if program.compact:
        routines = share(routines, part)
    routines = [with_tail_call(_expanded(routine)) for routine in routines]
    stack = _stack(routines, allocated, part)
    linked = link({name: falling_through(members) for name, members in _sections(routines).items()}, part)
    return Assembly(program, selected, linked, stack, _cycles(linked, part))


def _allocate_all(
    routines: Sequence[Routine], part: Part, byte_price: float, attempts: int
) -> dict[str, Allocated]:
    """In threads, since colouring lets go of the interpreter. A routine waits for those that it calls."""

    def best(routine: Routine, earlier: Mapping[str, Future[Allocated]]) -> Allocated:
        callees = tuple((name, earlier[name].result()) for name in _callees(routine))
        found = [_allocate(routine, callees, part, byte_price, attempt) for attempt in range(attempts)]
        others = [future.result() for future in earlier.values() if attempts > 1]
        return min(found, key=partial(_burden, others))

    futures: dict[str, Future[Allocated]] = {}
    with ThreadPoolExecutor(_THREADS) as pool:
        for routine in routines:
            futures[routine.name] = pool.submit(best, routine, dict(futures))
    return {name: future.result() for name, future in futures.items()}


@lru_cache(maxsize=512)
def _allocate(
    routine: Routine, callees: tuple[tuple[str, Allocated], ...], part: Part, byte_price: float, attempt: int
) -> Allocated:
    """Candidates for one build have many routines in common."""
    return allocate(routine, dict(callees), part, byte_price=byte_price, attempt=attempt)


def _burden(others: Iterable[Allocated], allocated: Allocated) -> int:
    """Its bytes, and a save for each register that only this subroutine takes from the callers."""
    taken = (each.clobbers for each in others if not each.routine.exported)
    saves = 0 if allocated.routine.exported else len(allocated.clobbers.difference(*taken))
    return sum(map(size, allocated.routine.blocks)) + _SAVE_BYTES * saves


def _expanded(routine: Routine) -> Routine:
    """Replaces the instructions that only allocation knows."""

    def real(item: Item) -> list[Item]:
        match item:
            case Instruction("sbrc+eor" | "sbrc+swap" as both, (flags, lane, *operands)):
                return [ins("sbrc", flags, lane), ins(both.removeprefix("sbrc+"), *operands)]
            case Instruction("holds"):
                return []
        return [item]

    def block(old: Block) -> Block:
        held = [
            item.operands[0]
            for item in old.code
            if isinstance(item, Instruction) and item.mnemonic == "holds"
        ]
        note = old.note + f", its words in {' '.join(map(repr, held))}" * bool(held)
        return replace(old, note=note, code=tuple(new for item in old.code for new in real(item)))

    return replace(routine, blocks=tuple(map(block, routine.blocks)))


def _callees(routine: Routine) -> list[str]:
    calls = (item.routine for block in routine.blocks for item in block.code if isinstance(item, Call))
    return list(dict.fromkeys(calls))


def _sections(routines: Sequence[Routine]) -> dict[str, list[Routine]]:
    """Routines that the same functions need share a section, so the linker can drop all that is unused."""
    needed_by = users(routines)
    members: dict[frozenset[str], list[Routine]] = {}
    for routine in sorted(routines, key=lambda routine: not routine.exported):
        members.setdefault(needed_by[routine.name], []).append(routine)
    return {section[0].name: section for section in members.values()}


def _stack(routines: Sequence[Routine], allocated: Mapping[str, Allocated], part: Part) -> int:
    """Calls have come and gone since allocation, but what each routine itself sets aside has stayed."""
    by_name = {routine.name: routine for routine in routines}

    def pushed(routine: Routine, stack: Callable[[str], int]) -> int:
        depth = deepest = 0
        for item in instructions(routine):
            depth += (item.mnemonic == "push") - (item.mnemonic == "pop")
            called = callee(item)
            inner = stack(called) - part.return_bytes * (item.mnemonic == "rjmp") if called else 0
            deepest = max(deepest, depth + inner)
        return deepest

    @cache
    def stack(name: str) -> int:
        fixed = part.return_bytes
        if before := allocated.get(name):
            fixed = before.stack - pushed(before.routine, lambda name: allocated[name].stack)
        return fixed + pushed(by_name[name], stack)

    return max(stack(routine.name) for routine in routines if routine.exported)


def size(block: Block) -> int:
    return sum(item.size for item in block.code if isinstance(item, Instruction))


def straight_cycles(block: Block, part: Part) -> int:
    """The cycles of one run on which no branch is taken."""
    return sum(item.cycles(part) for item in block.code if isinstance(item, Instruction))


def _cycles(sections: Mapping[str, Sequence[Routine]], part: Part) -> dict[str, float]:
    routines = {routine.name: routine for section in sections.values() for routine in section}
    following = dict(pairwise(routines))

    @cache
    def usual(name: str) -> float:
        total, passed, last = 0.0, set[str](), ""
        for block in routines[name].blocks:
            passed |= {item.name for item in block.code if isinstance(item, Label)}
            cycles = float(straight_cycles(block, part))
            for item in (item for item in block.code if isinstance(item, Instruction)):
                if (last := item.mnemonic) in OPPOSITE:
                    cycles += item.operands[0] in passed
                elif called := callee(item):
                    cycles += usual(called)
            total += block.times * cycles
        runs_on = last not in ("ret", "rjmp", "jmp")
        return total / routines[name].blocks[0].times + (usual(following[name]) if runs_on else 0)

    return {name: usual(name) for name in routines}
