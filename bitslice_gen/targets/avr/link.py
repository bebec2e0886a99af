"""Gives each branch, jump and call the shortest form that reaches its target.

Every one starts short and only ever grows, so the relaxation ends, and at the smallest fixed point.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bitslice_gen.targets.avr.ir import Item, Label, Routine
from bitslice_gen.targets.avr.isa import OPPOSITE, Instruction, ins
from bitslice_gen.targets.avr.parts import Part

_BRANCH_REACH, _RELATIVE_REACH = 128, 4096
_ABSOLUTE = {"rjmp": "jmp", "rcall": "call"}


def link(sections: Mapping[str, Sequence[Routine]], part: Part) -> dict[str, tuple[Routine, ...]]:
    """The routines of a section lie in the order given. The sections may lie anywhere."""
    return {name: _relax(tuple(routines), part) for name, routines in sections.items()}


def _relax(routines: tuple[Routine, ...], part: Part) -> tuple[Routine, ...]:
    while True:
        addresses = _addresses(routines)
        relaxed = tuple(_lengthen(routine, addresses, part) for routine in routines)
        if relaxed == routines:
            return routines
        routines = relaxed


def _addresses(routines: Sequence[Routine]) -> dict[str, int]:
    addresses, address = {}, 0
    for routine in routines:
        addresses[routine.name] = address
        for block in routine.blocks:
            for item in block.code:
                if isinstance(item, Label):
                    addresses[item.name] = address
                elif isinstance(item, Instruction):
                    address += item.size
    return addresses


def _lengthen(routine: Routine, addresses: Mapping[str, int], part: Part) -> Routine:
    address = addresses[routine.name]

    def reaches(jump: Instruction, reach: int) -> bool:
        target = addresses.get(str(jump.operands[0]))
        return target is not None and -reach <= target - address < reach

    def lengthened(item: Item) -> list[Item]:
        nonlocal address
        if not isinstance(item, Instruction):
            return [item]
        address += item.size
        if item.mnemonic in OPPOSITE and not reaches(item, _BRANCH_REACH):
            stem = f".L{str(item.operands[0]).removeprefix('.L')}_not"
            skip = next(name for n in range(len(taken) + 1) if (name := f"{stem}{n or ''}") not in taken)
            taken.add(skip)
            return [ins(OPPOSITE[item.mnemonic], skip), ins("rjmp", *item.operands), Label(skip)]
        # Without `call` the flash is at most 8 KiB, and the linker lets a relative jump wrap round it.
        if item.mnemonic in _ABSOLUTE and part.has_call and not reaches(item, _RELATIVE_REACH):
            return [ins(_ABSOLUTE[item.mnemonic], *item.operands)]
        return [item]

    taken = set(addresses)
    blocks = [
        replace(block, code=tuple(new for item in block.code for new in lengthened(item)))
        for block in routine.blocks
    ]
    return replace(routine, blocks=tuple(blocks))
