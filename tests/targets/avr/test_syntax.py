import pytest

from bitslice_gen.backend.ir import Copy, MachineCall, MachineLabel, Return
from bitslice_gen.backend.operands import Address, Pair, Reg
from bitslice_gen.targets.avr.isa import SymbolByte, X, Y, Z, ins
from bitslice_gen.targets.avr.syntax import text

R16, V0, V1 = Reg(16), Reg(32), Reg(33)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (ins("andi", R16, 0x55), "andi r16, 0x55"),
        (ins("bld", R16, 7), "bld r16, 7"),
        (ins("movw", Z, X), "movw r30, r26"),
        (ins("st", Address(X, -1), R16), "st -X, r16"),
        (ins("lpm", R16, Address(Z, 1)), "lpm r16, Z+"),
        (ins("ldd", R16, Address(Y)), "ldd r16, Y+0"),
        (ins("ldi", R16, SymbolByte("hi8", "table", -2)), "ldi r16, hi8(table-2)"),
        (ins("ret"), "ret"),
        (MachineLabel(".Lround"), ".Lround:"),
        (ins("ld", R16, Address(Pair(V0, V1), 1)), "ld r16, [v1:v0]+"),
        (Copy((V0, V1), (V1, R16)), "copy v0, v1 <- v1, r16"),
        (MachineCall("f", (R16,), ()), "call f(r16) -> ()"),
        (Return(), "return"),
    ],
)
def test_items_print_in_gnu_syntax(item, expected):
    assert text(item) == expected
