"""Takes a word program through selection, allocation and linking, and counts what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import networkx as nx

from bitslice_gen.avr.allocate import Allocated, allocate
from bitslice_gen.avr.ir import Block, Call, Item, Label, Routine
from bitslice_gen.avr.isa import OPPOSITE, Instruction, ins
from bitslice_gen.avr.link import link
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.select import select
from bitslice_gen.words.ir import Program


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
    allocated: dict[str, Allocated] = {}
    for routine in selected:
        callees = tuple((name, allocated[name]) for name in _callees(routine))
        allocated[routine.name] = _allocate(routine, callees, part, byte_price)
    exported = {routine.name for routine in program.routines if routine.exported}
    sections = {
        name: [replace(_expanded(allocated[each].routine), exported=each in exported) for each in members]
        for name, members in _sections(selected, exported).items()
    }
    stack = max(allocated[name].stack for name in exported)
    linked, cycles = link(sections, part), dict[str, float]()
    final = {routine.name: routine for routines in linked.values() for routine in routines}
    for name in allocated:
        cycles[name] = _usual_cycles(final[name], cycles, part)
    return Assembly(program, selected, linked, stack, cycles)


@lru_cache(maxsize=512)
def _allocate(
    routine: Routine, callees: tuple[tuple[str, Allocated], ...], part: Part, byte_price: float
) -> Allocated:
    """Candidates for one build have many routines in common."""
    return allocate(routine, dict(callees), part, byte_price=byte_price)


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


def _sections(routines: Sequence[Routine], exported: set[str]) -> dict[str, list[str]]:
    """Routines that the same functions need share a section, so the linker can drop all that is unused."""
    calls: nx.DiGraph[str] = nx.DiGraph()
    for routine in routines:
        calls.add_node(routine.name)
        calls.add_edges_from((routine.name, callee) for callee in _callees(routine))
    members: dict[frozenset[str], list[str]] = {}
    for routine in sorted(routines, key=lambda routine: routine.name not in exported):
        users = exported & {routine.name, *nx.ancestors(calls, routine.name)}
        members.setdefault(frozenset(users), []).append(routine.name)
    return {names[0]: names for names in members.values()}


def size(block: Block) -> int:
    return sum(item.size for item in block.code if isinstance(item, Instruction))


def straight_cycles(block: Block, part: Part) -> int:
    """The cycles of one run on which no branch is taken."""
    return sum(item.cycles(part) for item in block.code if isinstance(item, Instruction))


def _usual_cycles(routine: Routine, callees: Mapping[str, float], part: Part) -> float:
    total, passed = 0.0, set[str]()
    for block in routine.blocks:
        passed |= {item.name for item in block.code if isinstance(item, Label)}
        cycles = float(straight_cycles(block, part))
        for mnemonic, operands in (item for item in block.code if isinstance(item, Instruction)):
            if mnemonic in OPPOSITE:
                cycles += operands[0] in passed
            elif mnemonic in ("rcall", "call"):
                cycles += callees[str(operands[0])]
        total += block.times * cycles
    return total / routine.blocks[0].times
