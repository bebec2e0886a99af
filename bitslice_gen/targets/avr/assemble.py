"""Takes a word program through selection and the back end."""

from dataclasses import dataclass

from bitslice_gen.backend.assemble import MachineProgram, assemble_routines
from bitslice_gen.backend.ir import MachineRoutine
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.processor import AvrProcessor
from bitslice_gen.targets.avr.select import select
from bitslice_gen.words.ir import Program


@dataclass(frozen=True)
class Assembly(MachineProgram):
    program: Program
    part: Part
    selected: tuple[MachineRoutine, ...]

    @property
    def flash(self) -> int:
        """Each table fills whole words of flash."""
        tables = (sum(map(len, rows)) for rows in self.program.tables.values())
        return sum(size + size % 2 for size in tables) + sum(routine.size for routine in self.routines)


def assemble(program: Program, part: Part, byte_price: float) -> Assembly:
    selected = tuple(select(routine, part) for routine in program.routines)
    public = {routine.name for routine in program.routines if routine.exported}
    code = assemble_routines(
        selected, public, AvrProcessor(part), byte_price=byte_price, compact=program.compact
    )
    return Assembly(code.sections, code.stack, code.cycles, program, part, selected)
