"""On a machine that only the tests know, the checker refuses whatever is wrong with an allocation."""

from dataclasses import replace
from functools import cache
from random import Random

import pytest

from bitslice_gen.backend.allocate import allocate
from bitslice_gen.backend.check import check
from bitslice_gen.backend.ir import Allocated, Copy, MachineBlock, MachineRoutine, Return
from bitslice_gen.backend.isa import Action, Instruction
from bitslice_gen.backend.link import link
from bitslice_gen.backend.operands import FIRST_VIRTUAL, Address, Reg
from bitslice_gen.errors import CheckError
from tests.backend.toy import ISA, REGISTERS, RETURN_BYTES, TOY, WORD_BYTES, op
from tests.backend.toy_interpreter import run_linked, run_selected
from tests.backend.toy_programs import random_program

R = [Reg(n) for n in range(FIRST_VIRTUAL)]
A, B = Reg(FIRST_VIRTUAL), Reg(FIRST_VIRTUAL + 1)


@cache
def program(width):
    routines, allocated = random_program(width, width=width, length=12), {}
    for routine in routines:
        allocated[routine.name] = allocate(routine, allocated, TOY, byte_price=1)
    return routines, allocated


def another(operand, rng):
    match operand:
        case Reg():
            return Reg((operand + rng.randrange(1, REGISTERS)) % REGISTERS)
        case Address():
            return operand._replace(pointer=another(operand.pointer, rng))
    return operand ^ WORD_BYTES


def mutated(allocated, rng):
    """With one operand changed, one instruction dropped, or two neighbours exchanged."""
    blocks = list(allocated.routine.blocks)
    b, i = rng.choice([
        (b, i)
        for b, block in enumerate(blocks)
        for i, item in enumerate(block.code)
        if isinstance(item, Instruction) and item.operands and not isinstance(item.operands[0], str)
    ])  # fmt: skip
    code = list(blocks[b].code)
    operands, following = list(code[i].operands), code[i + 1 : i + 2]
    position = rng.randrange(len(operands))
    operands[position] = another(operands[position], rng)
    changed = Instruction(code[i].opcode, tuple(operands))
    code[i : i + 2] = rng.choice([[changed, *following]] * 3 + [following, [*following, code[i]]])
    blocks[b] = replace(blocks[b], code=tuple(code))
    return replace(allocated, routine=replace(allocated.routine, blocks=tuple(blocks)))


@pytest.mark.parametrize("width", [5, 10, 20])
def test_a_corrupted_allocation_is_caught_or_harmless(width):
    (routines, allocated), rng, caught = program(width), Random(width), 0
    for _ in range(100):
        mutant = mutated(allocated["main"], rng)
        try:
            check(routines[-1], mutant, allocated, TOY)
        except CheckError:
            caught += 1
            continue
        sections = link({name: [each.routine] for name, each in (allocated | {"main": mutant}).items()}, TOY)
        data = rng.sample(range(1 << 16), width)
        assert run_linked(sections, data).data == run_selected(routines, data)
    assert caught >= 80


def check_by_hand(source, code, pushed=0):
    def routine(*items):
        return MachineRoutine("f", True, (R[0], R[1]), (MachineBlock("", "", 1, items),))

    claimed = Allocated(routine(*code, op("back")), frozenset(R[:6]), RETURN_BYTES + WORD_BYTES * pushed)
    check(routine(*source, Return((R[0],))), claimed, {}, TOY)


def unchecked(mnemonic, *operands):
    return Instruction(ISA.opcodes[mnemonic], operands)


SUBTRACT = [op("minus", A, R[0], R[1]), Copy((R[0],), (A,))]
MULTIPLY = [Copy((A,), (R[0],)), op("times", B, R[1], R[1]), Copy((R[0],), (A,))]
SQUARE = op("times", R[2], R[1], R[1])


@pytest.mark.parametrize(
    ("source", "right", "wrong", "complaint"),
    [
        (SUBTRACT, [op("minus", R[0], R[0], R[1])], [op("minus", R[0], R[1], R[0])], "r1 does not hold r0"),
        ([op("number", A, 1)], [op("number", R[3], 1)], [unchecked("number", R[4], 1)], "outside its class"),
        ([], [op("copy", R[4], R[0])], [unchecked("copy", R[REGISTERS], R[0])], "outside its class"),
        ([], [op("copy", R[4], R[0])], [op("copy", A, R[0])], "outside its class"),
        ([], [op("copy", R[5], R[0])], [op("copy", R[6], R[0])], "r6 does not hold the caller's"),
        (
            MULTIPLY,
            [op("copy", R[4], R[0]), SQUARE, op("copy", R[0], R[4])],
            [op("copy", R[5], R[0]), SQUARE, op("copy", R[0], R[5])],
            "r0 does not hold r0",
        ),
        (
            [],
            [op("copy", R[2], R[0])],
            [replace(ISA.shortest(Action.MOVE), sets="Z")(R[2], R[0])],
            "changes the flags",
        ),
    ],
)
def test_each_row_of_the_instruction_set_is_enforced(source, right, wrong, complaint):
    check_by_hand(source, right)
    with pytest.raises(CheckError, match=complaint):
        check_by_hand(source, wrong)


@pytest.mark.parametrize(("offset", "complaint"), [(0, "r0 does not hold r0"), (4, "outside the frame")])
def test_a_reload_must_allow_for_what_was_pushed_since(offset, complaint):
    def code(offset):
        borrowing = [op("stash", R[6]), op("peek", R[0], offset), op("fetch", R[6])]
        return [op("grow", 2), op("poke", 0, R[0]), *borrowing, op("shrink", 2)]

    check_by_hand([], code(2), pushed=2)
    with pytest.raises(CheckError, match=complaint):
        check_by_hand([], code(offset), pushed=2)
