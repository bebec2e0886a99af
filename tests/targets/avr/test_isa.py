"""The constructor refuses what the AVR cannot encode."""

import pytest

from bitslice_gen.backend.operands import FIRST_VIRTUAL, Address, Pair, Pinned, Reg
from bitslice_gen.targets.avr.isa import SymbolByte, X, Y, Z, ins

R0, R16, VIRTUAL = Reg(0), Reg(16), Reg(FIRST_VIRTUAL)


@pytest.mark.parametrize(
    ("mnemonic", "legal", "illegal", "complaint"),
    [
        ("ldi", (R16, 1), (R0, 1), "a register is outside its class"),
        ("ldi", (Pinned(14), 1), (Reg(14), 1), "a register is outside its class"),
        ("ldi", (VIRTUAL, 255), (VIRTUAL, 256), "a constant is out of range"),
        ("ldi", (R16, SymbolByte("lo8", "table")), (R16, R0), "of another kind"),
        ("eor", (R0, R16), (R0, 16), "of another kind"),
        ("com", (R0,), (R0, R0), "the number of operands"),
        ("bst", (R0, 7), (R0, 8), "a constant is out of range"),
        ("adiw", (X, 1), (Pair(R16, Reg(17)), 1), "no valid pair"),
        ("movw", (X, Z), (X, Pair(Reg(17), Reg(18))), "no valid pair"),
        ("lpm", (R0, Address(Z)), (R0, Address(X)), "a pointer is outside its class"),
        ("ld", (R0, Address(X)), (R0, Address(VIRTUAL)), "a pointer is outside its class"),
        ("lpm", (R0, Address(Z, 1)), (R0, Address(Z, -1)), "a step or an offset"),
        ("ldd", (R0, Address(Y, 0, 63)), (R0, Address(Y, 0, 64)), "a step or an offset"),
        ("brne", (".Ltop",), (2,), "of another kind"),
    ],
)
def test_an_illegal_operand_is_refused(mnemonic, legal, illegal, complaint):
    assert ins(mnemonic, *legal).operands == legal
    with pytest.raises(ValueError, match=f"no instruction `{mnemonic} .*{complaint}"):
        ins(mnemonic, *illegal)
