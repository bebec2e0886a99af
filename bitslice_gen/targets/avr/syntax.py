"""Prints AVR code in GNU syntax. Virtual registers and pseudo-instructions print readably, for dumps."""

from collections.abc import Iterable

from bitslice_gen.targets.avr.ir import Call, Copy, Item, Label, Return
from bitslice_gen.targets.avr.isa import Address, Instruction, Operand, Pair, Reg, SymbolByte, X, Y, Z

_POINTERS = {X: "X", Y: "Y", Z: "Z"}
_HEXADECIMAL = {"ldi", "andi", "ori", "subi", "sbci", "cpi", "in", "out"}


def text(item: Item) -> str:
    match item:
        case Instruction(mnemonic, operands):
            return f"{mnemonic} {', '.join(_operand(operand, mnemonic) for operand in operands)}".rstrip()
        case Label(name):
            return f"{name}:"
        case Copy(targets, sources):
            return f"copy {_list(targets)} <- {_list(sources)}"
        case Call(routine, reads, writes):
            return f"call {routine}({_list(reads)}) -> ({_list(writes)})"
        case Return(reads):
            return f"return {_list(reads)}".rstrip()


def _list(registers: Iterable[Reg]) -> str:
    return ", ".join(map(repr, registers))


def _operand(operand: Operand, mnemonic: str) -> str:
    match operand:
        case Reg():
            return repr(operand)
        case Pair(low, high):
            return f"{high!r}:{low!r}" if low.is_virtual else repr(low)
        case Address(pointer, step, offset):
            name = _POINTERS.get(pointer) or f"[{pointer.high!r}:{pointer.low!r}]"
            if mnemonic in ("ldd", "std"):
                return f"{name}+{offset}"
            return {-1: f"-{name}", 0: name, 1: f"{name}+"}[step]
        case SymbolByte(byte, symbol, offset):
            return f"{byte}({symbol}{offset:+})" if offset else f"{byte}({symbol})"
        case int() if mnemonic in _HEXADECIMAL:
            return f"0x{operand & 0xFF:02x}"
    return str(operand)
