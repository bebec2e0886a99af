"""Proves that a snippet computes a linear map, by running it on sums of input bits.

A bit's value is the set of terms XORed into it: the input bits, the constant one, and whatever the flags
held on entry. Anything whose result would not be such a sum is refused.
"""

from bitslice_gen.backend.ir import Copy, Item, Snippet
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.operands import Reg
from bitslice_gen.errors import CheckError
from bitslice_gen.linear import WordMap
from bitslice_gen.targets.avr.isa import ZERO

_Byte = list[int]
"""The value of each lane, from lane 0 up."""


def check_snippet(snippet: Snippet, map: WordMap) -> None:
    if (len(snippet.inputs), 8 * len(snippet.outputs)) != (map.inputs, 8 // map.lanes * len(map.rows)):
        raise _failure("has the wrong number of words")
    machine = _SymbolicCpu(snippet.inputs)
    for item in snippet.code:
        machine.execute(item)
    if any(machine.read(ZERO)):
        raise _failure("does not leave r1 at zero")
    for word, register in enumerate(snippet.outputs):
        for lane, value in enumerate(machine.read(register)):
            if _wanted(map, word, lane) not in (None, value):
                raise _failure(f"gets lane {lane} of output {word} wrong")


def _wanted(map: WordMap, word: int, lane: int) -> int | None:
    if map.lanes == 8:
        return map.rows[8 * word + lane]
    row = map.rows[word]
    return row and sum((row >> source & 1) << 8 * source + lane for source in range(map.inputs))


def _failure(fault: str) -> CheckError:
    return CheckError(f"The code for a linear layer {fault}. This is a bug in bsgen: please report it.")


class _SymbolicCpu:
    def __init__(self, inputs: tuple[Reg, ...]) -> None:
        self.registers = {ZERO: [0] * 8}
        for word, register in enumerate(inputs):
            self.registers[register] = [1 << 8 * word + lane for lane in range(8)]
        self.one, self.carry, self.t = (1 << 8 * len(inputs) + index for index in range(3))

    def read(self, register: Reg) -> _Byte:
        if register not in self.registers:
            raise _failure(f"reads {register!r} before writing it")
        return self.registers[register]

    def execute(self, item: Item) -> None:
        match item:
            case Copy(targets, sources):
                self.registers.update(zip(targets, [self.read(source) for source in sources]))
            case Instruction("clr", (Reg() as target,)):
                self.registers[target] = self.constant(0)
            case Instruction("ldi", (Reg() as target, int(value))):
                self.registers[target] = self.constant(value)
            case Instruction("bst", (Reg() as source, int(lane))):
                self.t = self.read(source)[lane]
            case Instruction("mul", (Reg() as source, Reg() as factor)):
                self.multiply(self.read(source), self.read(factor))
            case Instruction(_, (Reg() as target, *_)):
                self.registers[target] = self.update(self.read(target), item)
            case _:
                raise _failure(f"uses {item}, which is not known to be linear")

    def constant(self, value: int) -> _Byte:
        return [self.one * (value >> lane & 1) for lane in range(8)]

    def multiply(self, bits: _Byte, factor: _Byte) -> None:
        shift = next((shift for shift in range(8) if factor == self.constant(1 << shift)), None)
        if shift is None:
            raise _failure("multiplies by something other than a power of two")
        product = [0] * shift + bits + [0] * (8 - shift)
        self.registers[Reg(0)], self.registers[Reg(1)], self.carry = product[:8], product[8:], product[15]

    def update(self, bits: _Byte, instruction: Instruction) -> _Byte:
        match instruction.mnemonic, *instruction.operands[1:]:
            case "eor", Reg() as source:
                return [left ^ right for left, right in zip(bits, self.read(source))]
            case "andi", int(mask):
                return [bit * (mask >> lane & 1) for lane, bit in enumerate(bits)]
            case "bld", int(lane):
                return [*bits[:lane], self.t, *bits[lane + 1 :]]
            case ("swap",):
                return bits[4:] + bits[:4]
            case ("lsl" | "rol" as mnemonic,):
                entering, self.carry = self.carry if mnemonic == "rol" else 0, bits[7]
                return [entering, *bits[:7]]
            case ("lsr" | "ror" | "asr" as mnemonic,):
                entering, self.carry = {"lsr": 0, "ror": self.carry, "asr": bits[7]}[mnemonic], bits[0]
                return [*bits[1:], entering]
            case "adc", Reg() as source if not bits[0] and not any(self.read(source)):
                entering, self.carry = self.carry, 0
                return [entering, *bits[1:]]
        raise _failure(f"uses {instruction.mnemonic} in a way that is not known to be linear")
