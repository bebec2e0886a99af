"""Gives each branch, jump and call the shortest form that reaches its target.

Every one starts short and only ever grows, so the relaxation ends, and at the smallest fixed point.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from bitslice_gen.backend.ir import LOCAL, Item, MachineLabel, MachineRoutine
from bitslice_gen.backend.isa import Action, Destination, Instruction
from bitslice_gen.backend.processor import Processor


def link(
    sections: Mapping[str, Sequence[MachineRoutine]], processor: Processor
) -> dict[str, tuple[MachineRoutine, ...]]:
    """The routines of a section lie in the order given. The sections may lie anywhere."""
    return {name: _relax(tuple(routines), processor) for name, routines in sections.items()}


def _relax(routines: tuple[MachineRoutine, ...], processor: Processor) -> tuple[MachineRoutine, ...]:
    while True:
        addresses = _addresses(routines)
        relaxed = tuple(_lengthen(routine, addresses, processor) for routine in routines)
        if relaxed == routines:
            return routines
        routines = relaxed


def _addresses(routines: Sequence[MachineRoutine]) -> dict[str, int]:
    addresses, address = {}, 0
    for routine in routines:
        addresses[routine.name] = address
        for item in routine.code:
            if isinstance(item, MachineLabel):
                addresses[item.name] = address
            elif isinstance(item, Instruction):
                address += item.size
    return addresses


def _lengthen(routine: MachineRoutine, addresses: Mapping[str, int], processor: Processor) -> MachineRoutine:
    address, labels = addresses[routine.name], set(addresses)

    def falls_short(instruction: Instruction) -> bool:
        match instruction.opcode.constraints:
            case [Destination(range() as reach)]:
                target = addresses.get(instruction.destination)
                return target is None or target - address not in reach
        return False

    def lengthened(item: Item) -> Sequence[Item]:
        nonlocal address
        if not isinstance(item, Instruction):
            return [item]
        address += item.size
        if not falls_short(item):
            return [item]
        if item.opcode.action is not Action.BRANCH:
            return [processor.far(item)]
        stem = f"{LOCAL}{item.destination.removeprefix(LOCAL)}_not"
        skip = next(name for n in count() if (name := f"{stem}{n or ''}") not in labels)
        labels.add(skip)
        return processor.long_branch(item, skip)

    blocks = [
        replace(block, code=tuple(new for item in block.code for new in lengthened(item)))
        for block in routine.blocks
    ]
    return replace(routine, blocks=tuple(blocks))
