"""Turns a parallel copy between places into instructions, none of which changes a flag."""

from collections.abc import Mapping, Sequence

from bitslice_gen.targets.avr.allocate.steps import REGISTERS
from bitslice_gen.targets.avr.isa import Address, Instruction, Pair, Reg, Y, ins

STACK = -1
"""The top of the stack, as a place to leave one value while a cycle is resolved."""


def sequence(moves: Mapping[int, int], scratch: Sequence[int], refuge: int) -> list[Instruction]:
    """`moves` gives each target's source. The `scratch` registers hold nothing that is needed afterwards.

    When none is free, a cycle goes through `refuge`: a spare slot, or STACK if no slot is involved.
    """
    pending = {target: source for target, source in moves.items() if target != source}
    code: list[Instruction] = []
    while pending:
        needed = set(pending.values())
        free = [register for register in scratch if register not in needed and register not in moves]
        ready = [target for target in pending if target not in needed]
        # Half of a `movw` waits for the other half for as long as anything else can be done.
        whole = [target for target in ready if not _is_half(target, pending) or target ^ 1 in ready]
        if ready:
            target = (whole or ready)[0]
            if whole and _is_half(target, pending):
                code.append(_movw(target, pending.pop(target)))
                del pending[target ^ 1]
            else:
                code += _move(target, pending.pop(target), free)
            continue
        # Only cycles are left, so each source has one reader.
        target, source = next(iter(pending.items()))
        pairs = [register for register in free if register ^ 1 in free and register & 1 == source & 1]
        halves = [target, target ^ 1] if _is_half(target, pending) else [target]
        if pairs and len(halves) == 2:
            code.append(_movw(pairs[0], source))
            pending[target], pending[target ^ 1] = pairs[0], pairs[0] ^ 1
            continue
        # Setting both halves aside lets the rest of the cycle move by pairs.
        for half, spare in zip(halves, free or [refuge]):
            code += _move(spare, pending[half], ())
            pending[half] = spare
    return code


def written_by(move: Instruction) -> Sequence[int]:
    """The places that one of these instructions writes."""
    target = move.operands[0]
    if isinstance(target, Address):
        return [REGISTERS + target.offset - 1]
    if isinstance(target, Pair):
        return target
    return [target] if isinstance(target, Reg) and move.mnemonic != "push" else []


def _is_half(target: int, pending: Mapping[int, int]) -> bool:
    source = pending[target]
    in_registers = target < REGISTERS and 0 <= source < REGISTERS
    return in_registers and target & 1 == source & 1 and pending.get(target ^ 1) == source ^ 1


def _movw(target: int, source: int) -> Instruction:
    return ins("movw", *(Pair(Reg(half & ~1), Reg(half | 1)) for half in (target, source)))


def _move(target: int, source: int, free: Sequence[int]) -> list[Instruction]:
    if target == STACK:
        return [ins("push", Reg(source))]
    if source == STACK:
        return [ins("pop", Reg(target))]
    if target < REGISTERS:
        return [
            ins("mov", Reg(target), Reg(source))
            if source < REGISTERS
            else ins("ldd", Reg(target), _slot(source))
        ]
    if source < REGISTERS:
        return [ins("std", _slot(target), Reg(source))]
    via = Reg(free[0] if free else 0)
    code = [ins("ldd", via, _slot(source)), ins("std", _slot(target), via)]
    return code if free else [ins("push", via), *code, ins("pop", via)]


def _slot(place: int) -> Address:
    """Y equals SP, which points just below the frame."""
    return Address(Y, offset=place - REGISTERS + 1)
