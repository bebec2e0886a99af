"""Prints AVR code in GNU syntax. Virtual registers and pseudo-instructions print readably, for dumps."""

from bitslice_gen.backend.ir import Item
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.operands import Address, MachineOperand, Pair, Reg
from bitslice_gen.targets.avr.isa import SymbolByte, X, Y, Z

_POINTERS = {X: "X", Y: "Y", Z: "Z"}
_HEXADECIMAL = {"ldi", "andi", "ori", "subi", "sbci", "cpi", "in", "out"}


def text(item: Item) -> str:
    if not isinstance(item, Instruction):
        return str(item)
    operands = ", ".join(_operand(operand, item.mnemonic) for operand in item.operands)
    return f"{item.mnemonic} {operands}".rstrip()


def _operand(operand: MachineOperand, mnemonic: str) -> str:
    match operand:
        case Reg():
            return repr(operand)
        case Pair(low, high):
            return f"{high!r}:{low!r}" if low.is_virtual else repr(low)
        case Address(Pair() as pointer, step, offset):
            name = _POINTERS.get(pointer) or f"[{pointer.high!r}:{pointer.low!r}]"
            if mnemonic in ("ldd", "std"):
                return f"{name}+{offset}"
            return {-1: f"-{name}", 0: name, 1: f"{name}+"}[step]
        case SymbolByte(byte, symbol, offset):
            return f"{byte}({symbol}{offset:+})" if offset else f"{byte}({symbol})"
        case int() if mnemonic in _HEXADECIMAL:
            return f"0x{operand:02x}"
    return str(operand)
