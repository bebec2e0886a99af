"""A kernel as AVR instructions, and those instructions read back as kernels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.circuit import Kernel, KernelStep, StepOp
from bitslice_gen.sbox.goal import AVR_REGISTERS

_MNEMONICS: dict[StepOp, str] = {"and": "and", "or": "or", "xor": "eor", "not": "com", "copy": "mov"}
_PAIR_COPY = "movw"


@dataclass(frozen=True)
class AvrCode:
    code: Sequence[str]
    inputs: Sequence[Sequence[int]]
    """For each bit, its register or its pair of registers."""
    outputs: Sequence[Sequence[int]]


def assemble(kernel: Kernel, inputs: int, width: int) -> AvrCode:
    def registers(number: int) -> list[int]:
        return [AVR_REGISTERS[width * number + half] for half in range(width)]

    code = []
    for op, dst, src in kernel.steps:
        halves = list(zip(registers(dst), registers(src)))
        if op == "copy" and width == 2:
            code.append("{} r{}, r{}".format(_PAIR_COPY, *halves[0]))
        else:
            code += [f"{_MNEMONICS[op]} r{d}" + ("" if op == "not" else f", r{s}") for d, s in halves]
    return AvrCode(code, [*map(registers, range(inputs))], [*map(registers, kernel.outputs)])


def disassemble(assembly: AvrCode, input_mask: int, output_mask: int) -> list[Kernel]:
    """The kernel that runs in each half of the pairs, or the one kernel if there are no pairs."""
    widths = {len(registers) for registers in [*assembly.inputs, *assembly.outputs]}
    if widths not in ({1}, {2}):
        raise CheckError("its bits are not all in one register, or all in a pair")
    (width,) = widths
    steps = [step for line in assembly.code for step in _steps(line)]

    def kernel(half: int) -> Kernel:
        numbers = {registers[half]: bit for bit, registers in enumerate(assembly.inputs)}
        if len(numbers) < len(assembly.inputs) or (width == 2 and any(each % 2 != half for each in numbers)):
            raise CheckError("its inputs are not in registers, or aligned pairs, of their own")

        def number(register: int) -> int:
            return numbers.setdefault(register, len(numbers))

        own = tuple(KernelStep(op, number(dst), number(src)) for op, dst, src in steps if dst % width == half)
        outputs = tuple(number(registers[half]) for registers in assembly.outputs)
        return Kernel(own, outputs, len(numbers), input_mask, output_mask)

    return [kernel(half) for half in range(width)]


def from_text(text: str) -> AvrCode:
    """Reads the instructions of a listing, and its notes such as `x0: r2 r3`."""

    def bits(letter: str) -> list[list[int]]:
        notes = re.findall(rf"\b{letter}\d:((?: r\d+)+)", text)
        return [[int(register[1:]) for register in note.split()] for note in notes]

    return AvrCode(re.findall(r"^ +(\w+ r\d.*)$", text, re.MULTILINE), bits("x"), bits("y"))


def _steps(line: str) -> list[KernelStep]:
    """What one instruction does to single registers."""
    if match := re.fullmatch(r"\s*(\w+)\s+r(\d\d?)(?:\s*,\s*r(\d\d?))?\s*", line):
        dst, src = int(match[2]), int(match[3] or match[2])
        if max(dst, src) < 32:
            if match[1] == _PAIR_COPY and match[3] and dst % 2 == src % 2 == 0:
                return [KernelStep("copy", dst, src), KernelStep("copy", dst + 1, src + 1)]
            for op, mnemonic in _MNEMONICS.items():
                if match[1] == mnemonic and (op == "not") == (match[3] is None):
                    return [KernelStep(op, dst, src)]
    raise CheckError(f"{line!r} is not among the instructions of an S-box")
