"""The AVR instructions that the compiler emits: what each reads, writes and costs."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal, NamedTuple

from bitslice_gen.targets.avr.parts import Part


class Reg(int):
    """A register: r0 to r31 are the machine's, and any higher number is virtual."""

    @property
    def is_virtual(self) -> bool:
        return self >= 32

    def __repr__(self) -> str:
        return f"v{self - 32}" if self.is_virtual else f"r{int(self)}"


ZERO = Reg(1)
"""avr-gcc keeps r1 at zero. `mul` overwrites it, and whoever multiplies clears it again."""


class Pair(NamedTuple):
    """Two registers that hold 16 bits. As an operand they must be adjacent, with `low` even."""

    low: Reg
    high: Reg


class Address(NamedTuple):
    """Memory at a pointer, which moves up after the access (step 1) or down before it (step -1)."""

    pointer: Pair
    step: Literal[-1, 0, 1] = 0
    offset: int = 0


class SymbolByte(NamedTuple):
    """One byte of an address that only the linker knows."""

    byte: Literal["lo8", "hi8"]
    symbol: str
    offset: int = 0


Operand = Reg | Pair | Address | SymbolByte | int | str
"""A plain `int` is an immediate, and a `str` a label."""


class Role(Flag):
    """What an instruction does with one operand."""

    VALUE = 0
    READ = auto()
    WRITE = auto()
    UPPER = auto()
    """Only r16 to r31 will do; for a pair, only r24 to r31."""


@dataclass(frozen=True)
class Form:
    roles: tuple[Role, ...]
    cycles: int = 1
    size: int = 2


_R, _W, _K = Role.READ, Role.WRITE, Role.VALUE
_RW, _UPPER = _R | _W, Role.UPPER

FORMS = {
    mnemonic: form
    for mnemonics, form in {
        "mov movw": Form((_W, _R)),
        "and or eor add adc sub sbc": Form((_RW, _R)),
        "cp cpc": Form((_R, _R)),
        "com neg inc dec lsl lsr asr rol ror swap": Form((_RW,)),
        "clr": Form((_W,)),
        "ldi": Form((_W | _UPPER, _K)),
        "andi ori subi sbci": Form((_RW | _UPPER, _K)),
        "cpi": Form((_R | _UPPER, _K)),
        "adiw sbiw": Form((_RW | _UPPER, _K), cycles=2),
        "bst": Form((_R, _K)),
        "bld": Form((_RW, _K)),
        "sbrc": Form((_R, _K)),  # With the one-cycle instruction that it may skip, two cycles either way.
        "mul": Form((_R, _R), cycles=2),  # Also writes r0 and r1.
        "sec clc cli set clt": Form(()),
        "ld ldd": Form((_W, _R), cycles=2),
        "st std": Form((_R, _R), cycles=2),
        "lpm": Form((_W, _R), cycles=3),
        "push": Form((_R,), cycles=2),
        "pop": Form((_W,), cycles=2),
        "in": Form((_W, _K)),
        "out": Form((_K, _R)),
        "breq brne brcs brcc brts brtc": Form((_K,)),  # One cycle more when taken.
        "rjmp": Form((_K,), cycles=2),
        "jmp": Form((_K,), cycles=3, size=4),
        "rcall": Form((_K,), cycles=3),
        "call": Form((_K,), cycles=4, size=4),
        "ret": Form((), cycles=4),
        # These exist only until allocation is done. Nothing may come between a skip and what it skips.
        "sbrc+eor": Form((_R, _K, _RW, _R), cycles=2, size=4),
        "sbrc+swap": Form((_R, _K, _RW), cycles=2, size=4),
        "holds": Form((_R,), cycles=0, size=0),  # Asks where a word of the state is, for a comment.
    }.items()
    for mnemonic in mnemonics.split()
}


class Instruction(NamedTuple):
    mnemonic: str
    operands: tuple[Operand, ...]

    @property
    def size(self) -> int:
        return FORMS[self.mnemonic].size

    def cycles(self, part: Part) -> int:
        moves_return_address = self.mnemonic in ("rcall", "call", "ret")
        return FORMS[self.mnemonic].cycles + moves_return_address * (part.return_bytes - 2)


def ins(mnemonic: str, *operands: Operand) -> Instruction:
    return Instruction(mnemonic, operands)


def add_to(pair: Pair, amount: int) -> list[Instruction]:
    """Adds a number. If that is negative, the carry then tells whether the pair has wrapped."""
    if abs(amount) < 64 and pair.low >= 24:
        return [ins("adiw", pair, amount) if amount >= 0 else ins("sbiw", pair, -amount)]
    return [ins("subi", pair.low, -amount & 0xFF), ins("sbci", pair.high, -amount >> 8 & 0xFF)]


X, Y, Z = (Pair(Reg(low), Reg(low + 1)) for low in (26, 28, 30))

CALL_SAVED = frozenset(map(Reg, (*range(2, 18), *Y)))
"""What avr-gcc expects a function to preserve, besides r1."""

SPL, SPH, SREG = 0x3D, 0x3E, 0x3F
"""I/O addresses, as `in` and `out` take them."""

OPPOSITE = {"breq": "brne", "brne": "breq", "brcs": "brcc", "brcc": "brcs", "brts": "brtc", "brtc": "brts"}
"""Each conditional branch, and the one that is taken when it is not."""
