"""The assembly file, and the context that every template of AVR code gets."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from bitslice_gen.backend.calls import callee
from bitslice_gen.backend.ir import Item, MachineBlock, MachineLabel, MachineRoutine
from bitslice_gen.backend.isa import Action, Instruction
from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.strategies.protocol import Plan
from bitslice_gen.support.render import render
from bitslice_gen.targets.avr.assemble import Assembly
from bitslice_gen.targets.avr.guards import Reach, needs, reach
from bitslice_gen.targets.avr.isa import BRANCH_OPCODES
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.syntax import text
from bitslice_gen.targets.avr.timing import timing
from bitslice_gen.targets.common.about import comment, origin, summary
from bitslice_gen.targets.common.header import Seal

_TABLE_REACH = 1 << 16

Spelling = Callable[[Item], str]


@dataclass(frozen=True)
class Compiled:
    """What the compiler made, and from what. Every file of AVR code is a view of this."""

    cipher: Cipher
    options: Options
    part: Part
    api: Api
    plan: Plan
    assembly: Assembly
    byte_price: float


@dataclass(frozen=True)
class Paragraph:
    title: str
    note: str
    cost: str
    lines: list[str]


@dataclass(frozen=True)
class Function:
    name: str
    exported: bool
    paragraphs: list[Paragraph]
    alias: str | None = None
    """The name by which the header calls it."""


@dataclass(frozen=True)
class Section:
    name: str
    functions: list[Function]


@dataclass(frozen=True)
class DataTable:
    name: str
    rows: tuple[tuple[int, ...], ...]
    alignment: int
    guard: str | None
    """For users' templates: `reach.jump`, if the part has flash beyond the reach of `lpm`."""

    @property
    def reach(self) -> Reach:
        return reach(self.name, sum(map(len, self.rows)))


def render_source(compiled: Compiled, seal: Seal | None = None) -> str:
    return render("avr/cipher.S.j2", **context(compiled, seal=seal))


def context(compiled: Compiled, spell: Spelling = text, seal: Seal | None = None) -> dict[str, object]:
    """Users' templates rely on these names, as docs/templates.md lists them."""
    assembly, part, api = compiled.assembly, compiled.part, compiled.api
    needed = needs(assembly)
    mnemonics = {instruction.mnemonic for _, instruction in instructions(assembly)}
    return {
        "api": api,
        "part": part,
        "title": comment(compiled.cipher.title),
        "summary": summary(compiled.cipher),
        "optimize": compiled.options.optimize,
        "strategy": compiled.plan.strategy,
        "secret_lookups": compiled.plan.secret_lookups,
        "flash": assembly.flash,
        "origin": origin(compiled.cipher, compiled.options),
        "features": [need.feature for need in needed if need.feature],
        "needs": needed,
        "least_ram": (api.context_bytes or 0) + assembly.stack + api.block_bytes,
        "branches": {name: opcode for name, opcode in BRANCH_OPCODES.items() if name in mnemonics},
        "layouts": assembly.program.layouts,
        "sections": sections(compiled, spell, seal),
        "tables": tables(compiled),
    }


def sections(compiled: Compiled, spell: Spelling = text, seal: Seal | None = None) -> list[Section]:
    def function(routine: MachineRoutine) -> Function:
        paragraphs = [_paragraph(block, compiled.part, spell) for block in _joined(routine.blocks)]
        alias = seal.symbol(routine.name) if seal and routine.exported else None
        return Function(routine.name, routine.exported, paragraphs, alias)

    return [Section(name, list(map(function, each))) for name, each in compiled.assembly.sections.items()]


def tables(compiled: Compiled) -> list[DataTable]:
    program, guarded = compiled.assembly.program, compiled.part.flash > _TABLE_REACH
    return [
        DataTable(
            name, rows, program.alignment(name), reach(name, sum(map(len, rows))).jump if guarded else None
        )
        for name, rows in program.tables.items()
    ]


def instructions(assembly: Assembly) -> Iterator[tuple[str, Instruction]]:
    """In the order of the file, each with the title that it stands under."""
    for routine in assembly.routines:
        title = next((block.title for block in routine.blocks if block.title), "")
        for block in routine.blocks:
            title = block.title or title
            yield from ((title, item) for item in block.code if isinstance(item, Instruction))


def listing(routines: Iterable[MachineRoutine]) -> str:
    """The code before or after allocation, for `--dump`."""
    lines = []
    for routine in routines:
        lines.append(f"{routine.name}:")
        for block in routine.blocks:
            if block.title:
                lines.append(f"    ; {block.title}")
            lines += _lines(block, text)
    return "\n".join(lines)


def _paragraph(block: MachineBlock, part: Part, spell: Spelling) -> Paragraph:
    cost = f"{block.size} bytes"
    if not any(item.opcode.action is Action.BRANCH or callee(item) for item in block.instructions):
        cost = f"{timing(part).of(*block.code)} cycles, {cost}"
    return Paragraph(comment(block.title), comment(block.note), cost, _lines(block, spell))


def _joined(blocks: Iterable[MachineBlock]) -> Iterator[MachineBlock]:
    """Drops empty blocks. The title of one that only holds labels goes to the untitled code after it."""
    pending = None
    for block in (block for block in blocks if block.code):
        if pending and not block.title:
            block = replace(block, title=pending.title, note=pending.note)
        block = replace(block, code=(pending.code if pending else ()) + block.code)
        pending = None if block.size else block
        if not pending:
            yield block
    if pending:  # A routine that runs on into the next may end with a label.
        yield pending


def _lines(block: MachineBlock, spell: Spelling) -> list[str]:
    return [spell(item) if isinstance(item, MachineLabel) else f"    {spell(item)}" for item in block.code]
