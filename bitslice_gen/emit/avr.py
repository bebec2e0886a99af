"""The assembly file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bitslice_gen.avr.assemble import Assembly, size, straight_cycles
from bitslice_gen.avr.ir import Block, Label, Routine
from bitslice_gen.avr.isa import OPPOSITE, Instruction
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.syntax import text
from bitslice_gen.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.emit.common import comment, summary
from bitslice_gen.options import Options
from bitslice_gen.plan.layout import Layout
from bitslice_gen.render import render

_TABLE_REACH = 1 << 16
_FEATURES = {
    "lpm": "__AVR_HAVE_LPMX__",
    "mul": "__AVR_HAVE_MUL__",
    "call": "__AVR_HAVE_JMP_CALL__",
    "jmp": "__AVR_HAVE_JMP_CALL__",
}


@dataclass(frozen=True)
class _Paragraph:
    title: str
    note: str
    cost: str
    lines: list[str]


def render_source(assembly: Assembly, cipher: Cipher, api: Api, options: Options, part: Part) -> str:
    code = [item for routine in assembly.routines for block in routine.blocks for item in block.code]
    mnemonics = {item.mnemonic for item in code if isinstance(item, Instruction)}
    return render(
        "avr/cipher.S.j2",
        api=api,
        part=part,
        title=comment(cipher.title),
        summary=summary(cipher),
        optimize=options.optimize,
        flash=assembly.flash,
        features=["__AVR_HAVE_MOVW__", *sorted({_FEATURES[each] for each in mnemonics & set(_FEATURES)})],
        layouts={name: _layout_rows(layout) for layout, name in assembly.program.layouts.items()},
        sections={
            name: [(routine, list(_paragraphs(routine, part))) for routine in routines]
            for name, routines in assembly.sections.items()
        },
        tables=assembly.program.tables,
        # No relocation checks for 64 KiB, but this one fails unless its symbol is in the first 8.
        table_guard=(lambda table: f"rjmp {table}-4094") if part.flash > _TABLE_REACH else None,
    )


def listing(routines: Iterable[Routine]) -> str:
    """The code before or after allocation, for `--dump`."""
    lines = []
    for routine in routines:
        lines.append(f"{routine.name}:")
        for block in routine.blocks:
            lines += [f"    ; {block.title}"] * bool(block.title) + _lines(block)
    return "\n".join(lines)


def _paragraphs(routine: Routine, part: Part) -> Iterator[_Paragraph]:
    for block in _joined(routine.blocks):
        mnemonics = {item.mnemonic for item in block.code if isinstance(item, Instruction)}
        cost = f"{size(block)} bytes"
        if mnemonics.isdisjoint([*OPPOSITE, "call", "rcall"]):
            cost = f"{straight_cycles(block, part)} cycles, {cost}"
        yield _Paragraph(comment(block.title), comment(block.note), cost, _lines(block))


def _joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """Drops empty blocks. The title of one that only holds labels goes to the untitled code after it."""
    pending = None
    for block in (block for block in blocks if block.code):
        if pending and not block.title:
            block = replace(block, title=pending.title, note=pending.note)
        block = replace(block, code=(pending.code if pending else ()) + block.code)
        pending = None if size(block) else block
        if not pending:
            yield block


def _lines(block: Block) -> list[str]:
    return [text(item) if isinstance(item, Label) else f"    {text(item)}" for item in block.code]


def _layout_rows(layout: Layout) -> list[list[str]]:
    """Each word's bits from the highest lane down. A prime marks the second block's."""

    def name(bit: int | None) -> str:
        return "- " if bit is None else f"{bit % layout.width}" + ("'" if bit >= layout.width else " ")

    return [[name(bit) for bit in reversed(word)] for word in layout.words]
