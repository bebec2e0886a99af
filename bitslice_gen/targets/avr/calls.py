"""Who calls whom in allocated code, and the calls that need not return."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import networkx as nx

from bitslice_gen.targets.avr.ir import Block, Routine
from bitslice_gen.targets.avr.isa import Instruction, ins


def instructions(routine: Routine) -> Iterator[Instruction]:
    return (item for block in routine.blocks for item in block.code if isinstance(item, Instruction))


def callee(instruction: Instruction) -> str | None:
    """The routine that it calls, or jumps to in place of a call."""
    transfers = instruction.mnemonic in ("rcall", "call", "rjmp", "jmp")
    target = str(instruction.operands[0]) if transfers else ""
    return target if target and not target.startswith(".L") else None


def users(routines: Iterable[Routine]) -> dict[str, frozenset[str]]:
    """The exported functions that need each routine."""
    calls: nx.DiGraph[str] = nx.DiGraph()
    exported = set()
    for routine in routines:
        calls.add_node(routine.name)
        calls.add_edges_from(
            (routine.name, name) for name in filter(None, map(callee, instructions(routine)))
        )
        exported |= {routine.name} if routine.exported else set()
    return {name: frozenset(exported & {name, *nx.ancestors(calls, name)}) for name in calls}


def with_tail_call(routine: Routine) -> Routine:
    """A call just before the return becomes a jump."""
    match [item for block in routine.blocks for item in block.code][-2:]:
        case [Instruction("rcall", target), Instruction("ret")]:
            return _ending(_ending(routine), ins("rjmp", *target))
    return routine


def falling_through(section: Sequence[Routine]) -> list[Routine]:
    """Puts a routine just before the one that it ends by jumping to, where it needs no jump."""
    chains = {routine.name: [routine] for routine in section}
    for routine in section:
        *_, last = instructions(routine)
        if (target := callee(last)) in chains:
            chain = next(chain for chain in chains.values() if chain[-1] is routine)
            chain[-1:] = [_noted(_ending(routine), f"runs on into {target}"), *chains.pop(target)]
    return [routine for chain in chains.values() for routine in chain]


def _ending(routine: Routine, *code: Instruction) -> Routine:
    """With this code in place of its last instruction."""
    return _with_last_block(routine, lambda block: replace(block, code=(*block.code[:-1], *code)))


def _noted(routine: Routine, note: str) -> Routine:
    return _with_last_block(
        routine, lambda block: replace(block, note="; ".join(filter(None, [block.note, note])))
    )


def _with_last_block(routine: Routine, change: Callable[[Block], Block]) -> Routine:
    last = max((number for number, block in enumerate(routine.blocks) if block.code), default=None)
    blocks = (change(block) if number == last else block for number, block in enumerate(routine.blocks))
    return replace(routine, blocks=tuple(blocks))
