"""Functions share their saves where that pays, and the shared code suits return addresses of any length."""

import pytest

from bitslice_gen.backend.ir import MachineBlock, MachineLabel, MachineRoutine
from bitslice_gen.backend.operands import Reg
from bitslice_gen.backend.saves import Saver, share_saves
from bitslice_gen.targets.avr.isa import ins
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.processor import AvrProcessor

SPARE = frozenset(map(Reg, (0, 26, 27)))


def function(name, saved):
    prologue = [ins("push", each) for each in saved]
    body = [ins("inc", each) for each in saved]
    epilogue = [*(ins("pop", each) for each in reversed(saved)), ins("ret")]
    blocks = (MachineBlock("", "", 1, tuple(code)) for code in (prologue, body, epilogue))
    return MachineRoutine(name, True, (), tuple(blocks))


def shared(counts, byte_price):
    saves = {f"toy_{i}": tuple(map(Reg, range(2, 2 + count))) for i, count in enumerate(counts)}
    savers = {name: Saver(saved, 2 + len(saved), SPARE) for name, saved in saves.items()}
    routines = [function(name, saved) for name, saved in saves.items()]
    return share_saves(routines, savers, 2 + max(counts), AvrProcessor(PARTS["atmega128"]), byte_price)


def run(routines, name, return_bytes):
    """The registers after a call, and the most bytes that were on the stack."""
    code = {routine.name: routine.instructions for routine in routines}
    for items in (list(routine.code) for routine in routines):
        code |= {item.name: items[i + 1 :] for i, item in enumerate(items) if isinstance(item, MachineLabel)}
    registers, peak = list(range(32)), 0
    stack, place = ["caller's", *((None, byte) for byte in range(return_bytes))], (name, 0)
    while place:
        item, place = code[place[0]][place[1]], (place[0], place[1] + 1)
        match item.mnemonic, *item.operands:
            case "push", register:
                stack.append(registers[register])
            case "pop", register:
                registers[register] = stack.pop()
            case "inc", register:
                registers[register] = "changed"
            case "rcall" | "rjmp" as transfer, target:
                stack += [(place, byte) for byte in range(return_bytes) if transfer == "rcall"]
                place = target, 0
            case ("ret",):
                place = stack[-1][0]
                assert stack[-return_bytes:] == [(place, byte) for byte in range(return_bytes)]
                del stack[-return_bytes:]
        peak = max(peak, len(stack) - 1)
    assert stack == ["caller's"]
    return registers, peak


@pytest.mark.parametrize(
    ("counts", "byte_price", "subroutines"),
    [
        ((16,), 100, []),
        ((16, 16, 16), 0.01, []),
        ((16, 16, 16), 1, ["restore"]),
        ((16, 14), 100, ["restore"]),
        ((16, 16, 15, 14, 10, 2), 100, ["save", "restore"]),
    ],
)
def test_the_price_of_a_byte_picks_the_way_and_callers_notice_nothing(counts, byte_price, subroutines):
    routines, stack = shared(counts, byte_price)
    names = [routine.name for routine in routines]
    assert names[len(counts) :] == [f"toy__registers__{verb}" for verb in subroutines]
    for return_bytes in (2, 3):
        runs = [run(routines, name, return_bytes) for name in names[: len(counts)]]
        assert all(registers[1:26] == list(range(1, 26)) for registers, _ in runs)
        assert return_bytes == 3 or max(peak for _, peak in runs) == stack
