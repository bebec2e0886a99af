"""Atmel's assembler syntax, as Microchip Studio and avra read it."""

from bitslice_gen.backend.ir import Item, MachineLabel
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.operands import MachineOperand
from bitslice_gen.driver.pipeline import Code
from bitslice_gen.support.render import render
from bitslice_gen.targets.avr.emit import Compiled, context
from bitslice_gen.targets.avr.isa import SymbolByte
from bitslice_gen.targets.avr.syntax import text
from bitslice_gen.targets.common.header import render_header


def atmel_files(build: Code[Compiled]) -> dict[str, str]:
    name, files = build.api.name, dict(build.files)
    del files[f"{name}.S"]
    # Nothing in this syntax is linked, so the header has no seal.
    files[f"{name}.h"] = render_header(build.compiled.cipher, build.api, build.compiled.options)
    return {f"{name}.asm": render("atmel/cipher.asm.j2", **context(build.compiled, _spell)), **files}


def _spell(item: Item) -> str:
    if isinstance(item, Instruction):
        return text(Instruction(item.opcode, tuple(map(_operand, item.operands))))
    assert isinstance(item, MachineLabel), "allocation leaves nothing else"
    return text(MachineLabel(_label(item.name)))


def _operand(operand: MachineOperand) -> MachineOperand:
    if isinstance(operand, SymbolByte):
        # A label counts words here, and `lpm` wants the address of a byte.
        offset = f"{operand.offset:+}" if operand.offset else ""
        return f"{'low' if operand.byte == 'lo8' else 'high'}(2*{operand.symbol}{offset})"
    return _label(operand) if isinstance(operand, str) else operand


def _label(name: str) -> str:
    """There are no local labels, and a dot starts a directive."""
    return name.replace(".", "_")
