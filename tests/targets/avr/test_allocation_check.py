"""The checker must refuse whatever is wrong with an allocation."""

from dataclasses import replace
from functools import cache
from random import Random

import pytest

from bitslice_gen.backend.check import check
from bitslice_gen.backend.ir import Allocated, Copy, MachineBlock, MachineLabel, MachineRoutine, Return
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.link import link
from bitslice_gen.backend.operands import Address, Pair, Reg
from bitslice_gen.errors import CheckError
from bitslice_gen.targets.avr.isa import OPCODES, X, Z, ins
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.processor import AvrProcessor
from bitslice_gen.targets.avr.simulator.interpreter import AvrInterpreter
from bitslice_gen.validate.invoke import Argument, Invocation, perform
from tests.support.avr_programs import BUFFER, allocate_all, assembly, evaluate, random_program

PART = PARTS["atmega128"]
AVR = AvrProcessor(PART)
R = [Reg(n) for n in range(32)]
A, B, C = map(Reg, range(32, 35))


def unchecked(mnemonic, *operands) -> Instruction:
    return Instruction(OPCODES[mnemonic], operands)


@cache
def program(width: int) -> tuple[list[MachineRoutine], dict[str, Allocated]]:
    routines = random_program(width, width=width, length=20)
    return routines, allocate_all(routines, PART)


def mutated(allocated: Allocated, rng: Random) -> Allocated:
    """With one register changed, one instruction dropped, or two neighbours exchanged."""
    blocks = list(allocated.routine.blocks)
    sites = [
        (b, i)
        for b, block in enumerate(blocks)
        for i, item in enumerate(block.code)
        if isinstance(item, Instruction) and any(isinstance(operand, Reg) for operand in item.operands)
    ]
    b, i = rng.choice(sites)
    code = list(blocks[b].code)
    mnemonic, operands = code[i].mnemonic, code[i].operands
    position = rng.choice([n for n, operand in enumerate(operands) if isinstance(operand, Reg)])
    other = Reg(operands[position] ^ rng.randrange(1, 32))
    changed = unchecked(mnemonic, *operands[:position], other, *operands[position + 1 :])
    following = code[i + 1 : i + 2]
    code[i : i + 2] = rng.choice([[changed, *following]] * 3 + [following, [*following, code[i]]])
    blocks[b] = replace(blocks[b], code=tuple(code))
    return replace(allocated, routine=replace(allocated.routine, blocks=tuple(blocks)))


@pytest.mark.parametrize("width", [10, 26, 40])
def test_a_corrupted_assignment_is_caught_or_harmless(width):
    (routines, allocated), rng, caught = program(width), Random(width), 0
    for _ in range(120):
        mutant = mutated(allocated["main"], rng)
        try:
            check(routines[-1], mutant, allocated, AVR)
        except CheckError:
            caught += 1
            continue
        sections = {name: [each.routine] for name, each in (allocated | {"main": mutant}).items()}
        content, machine = rng.randbytes(BUFFER), AvrInterpreter(assembly(link(sections, AVR)), PART)
        result = perform(
            machine, Invocation("main", [Argument("data", content)], None, 10**7), mutant.stack, rng
        )
        assert result.buffers["data"] == evaluate(routines, content)
    assert caught >= 90


def test_wrong_claims_are_caught():
    routines, allocated = program(26)
    main = allocated["main"]
    for wrong in (replace(main, stack=main.stack + 1), replace(main, clobbers=main.clobbers - {R[24]})):
        with pytest.raises(CheckError):
            check(routines[-1], wrong, allocated, AVR)


def test_writing_sp_with_interrupts_on_is_caught():
    routines, allocated = program(54)
    main = allocated["main"]
    saving, *rest = main.routine.blocks
    assert ins("cli") in saving.code
    unsafe = replace(saving, code=tuple(item for item in saving.code if item != ins("cli")))
    with pytest.raises(CheckError, match="SP is not written safely"):
        check(
            routines[-1],
            replace(main, routine=replace(main.routine, blocks=(unsafe, *rest))),
            allocated,
            AVR,
        )


def check_by_hand(source, code) -> None:
    def routine(items) -> MachineRoutine:
        return MachineRoutine("f", True, (*X, *Z), (MachineBlock("", "", 1, tuple(items)),))

    claimed = Allocated(routine([*code, ins("ret")]), frozenset([R[0], *R[18:28], *Z]), stack=2)
    check(routine([*source, Return()]), claimed, {}, AVR)


@pytest.mark.parametrize(
    ("source", "right", "wrong", "complaint"),
    [
        ([ins("ldi", A, 1)], [ins("ldi", R[18], 1)], [unchecked("ldi", R[0], 1)], "outside its class"),
        ([ins("ldi", A, 1)], [ins("ldi", R[18], 1)], [ins("ldi", R[18], 2)], "a constant differs"),
        ([ins("clr", A)], [ins("clr", R[0])], [ins("clr", R[2])], "r2 does not hold the caller's"),
        ([ins("clr", A)], [ins("clr", R[0])], [ins("clr", R[1])], "r1 does not hold r1"),
        ([], [], [ins("push", R[2])], "not balanced"),
        ([], [ins("movw", Z, X)], [unchecked("movw", Pair(R[19], R[20]), X)], "no valid pair"),
        (
            [ins("sub", X.low, Z.low)],
            [ins("sub", X.low, Z.low)],
            [ins("sub", Z.low, X.low)],
            "r30 does not hold r26",
        ),
        (
            [Copy((A, B), X), ins("lpm", C, Address(Pair(A, B)))],
            [ins("movw", Z, X), ins("lpm", R[0], Address(Z))],
            [unchecked("lpm", R[0], Address(X))],
            "a pointer is outside its class",
        ),
        (
            [ins("ld", A, Address(X, 1))],
            [ins("ld", R[0], Address(X, 1))],
            [ins("ld", X.low, Address(X, 1))],
            "overlaps a pointer",
        ),
    ],
)
def test_each_rule_is_enforced(source, right, wrong, complaint):
    check_by_hand(source, right)
    with pytest.raises(CheckError, match=complaint):
        check_by_hand(source, wrong)


def test_a_value_that_only_the_back_edge_destroys_is_caught():
    def looping(kept, counter, spoiled):
        body = [ins("cpi", kept, 1), ins("clr", spoiled), ins("dec", counter), ins("brne", ".Ltop")]
        return [ins("ldi", kept, 1), ins("ldi", counter, 2), MachineLabel(".Ltop"), *body]

    check_by_hand(looping(A, B, C), looping(R[18], R[19], R[20]))
    with pytest.raises(CheckError, match="r18 does not hold v0"):
        check_by_hand(looping(A, B, C), looping(R[18], R[19], R[18]))
