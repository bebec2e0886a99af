"""The allocator's view of a routine: a list of steps that read and write numbered variables.

Variables below 32 are the machine's registers. Passes rename the variables of a step and leave its item
alone, so only the item's mnemonic and constants still count.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from bitslice_gen.targets.avr.ir import Call, Copy, Item, Return, Routine
from bitslice_gen.targets.avr.isa import FORMS, Address, Instruction, Operand, Pair, Reg, Role, X, Y, Z

REGISTERS = 32
Variables = tuple[int, ...]


class Demand(NamedTuple):
    """What an instruction asks of one operand that is made of registers."""

    position: int
    reads: slice
    writes: slice
    """Where its variables stand among those that the step reads and writes."""
    homes: frozenset[Variables]
    """The registers, or pairs of them, that the instruction can name there."""
    width: int


class Step(NamedTuple):
    item: Item
    reads: Variables
    writes: Variables
    block: int
    demands: tuple[Demand, ...] = ()


ANY = frozenset((register,) for register in range(REGISTERS))
UPPER = frozenset((register,) for register in range(16, REGISTERS))
WORDS = frozenset({(24, 25), X, Y, Z})
_POINTERS: dict[str, frozenset[Variables]] = {
    "ld": frozenset({X, Y, Z}),
    "st": frozenset({X, Y, Z}),
    "ldd": frozenset({Y, Z}),
    "std": frozenset({Y, Z}),
    "lpm": frozenset({Z}),
}
_COPY = Copy((), ())


def copy_step(targets: Variables, sources: Variables, block: int) -> Step:
    return Step(_COPY, sources, targets, block)


def instruction_step(instruction: Instruction, block: int) -> Step:
    mnemonic, operands = instruction
    if mnemonic in ("mov", "movw"):
        return copy_step(_variables(operands[0]), _variables(operands[1]), block)
    stepped = mnemonic in _POINTERS and any(isinstance(each, Address) and each.step for each in operands)
    demands = _demands(mnemonic, stepped)
    reads: Variables = ()
    writes: Variables = ()
    for demand in demands:
        variables = _variables(operands[demand.position])
        if demand.reads.stop:
            reads += variables
        if demand.writes.stop:
            writes += variables
    return Step(instruction, reads, (0, 1) if mnemonic == "mul" else writes, block, demands)


def flatten(routine: Routine, clobbers: Mapping[str, frozenset[Reg]]) -> list[Step]:
    def step(item: Item, block: int) -> Step:
        if isinstance(item, Instruction):
            return instruction_step(item, block)
        if isinstance(item, Copy):
            return copy_step(item.targets, item.sources, block)
        if isinstance(item, Call):
            return Step(item, item.reads, tuple(sorted({*item.writes, *clobbers[item.routine]})), block)
        return Step(item, item.reads if isinstance(item, Return) else (), (), block)

    return [step(item, index) for index, block in enumerate(routine.blocks) for item in block.code]


def _variables(operand: Operand) -> Variables:
    if isinstance(operand, int):
        return (operand,)
    pair = operand.pointer if isinstance(operand, Address) else operand
    assert isinstance(pair, Pair)
    return pair


@cache
def _demands(mnemonic: str, stepped: bool) -> tuple[Demand, ...]:
    demands, reads, writes = [], 0, 0
    address = (0 if mnemonic in ("st", "std") else 1) if mnemonic in _POINTERS else None
    for position, role in enumerate(FORMS[mnemonic].roles):
        if position == address:
            homes, width = _POINTERS[mnemonic], 2
            role |= Role.WRITE if stepped else Role.READ
        elif mnemonic in ("adiw", "sbiw"):
            homes, width = WORDS, 2
        else:
            homes, width = UPPER if Role.UPPER in role else ANY, 1
        read = slice(reads, reads := reads + width) if Role.READ in role else slice(0)
        written = slice(writes, writes := writes + width) if Role.WRITE in role else slice(0)
        if role:
            demands.append(Demand(position, read, written, homes, width))
    return tuple(demands)
