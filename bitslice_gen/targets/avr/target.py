"""The target `avr`."""

from collections.abc import Callable
from functools import partial

from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.layers import to_layers
from bitslice_gen.strategies.protocol import Candidate
from bitslice_gen.targets.avr.assemble import Assembly, assemble
from bitslice_gen.targets.avr.emit import Compiled, listing, render_source
from bitslice_gen.targets.avr.machine import machine_of
from bitslice_gen.targets.avr.parts import find_part
from bitslice_gen.targets.avr.prices import AvrPricer
from bitslice_gen.targets.avr.simulator import validate
from bitslice_gen.targets.avr.simulator.interpreter import AvrInterpreter
from bitslice_gen.targets.avr.simulator.toolchain import why_no_simavr
from bitslice_gen.targets.common.header import render_header, seal_of, sealed
from bitslice_gen.targets.common.report import measured
from bitslice_gen.targets.microcontroller import Microcontroller
from bitslice_gen.targets.protocol import Texts, Verdict
from bitslice_gen.validate import Trial
from bitslice_gen.words.check import check_words
from bitslice_gen.words.ir import Program


class Avr(Microcontroller[Compiled]):
    suffix = "S"

    def __init__(self, options: Options) -> None:
        if options.require_simavr and (missing := why_no_simavr()):
            raise BsgenError(missing)
        self._part = find_part(options.mcu)
        super().__init__(options, machine_of(self._part))

    @property
    def pricer(self) -> AvrPricer:
        return AvrPricer(self._part)

    def assemble(self, program: Program, byte_price: float) -> Assembly:
        return assemble(program, self._part, byte_price)

    def lower(self, cipher: Cipher, chosen: Candidate[Program], words: Program) -> Compiled:
        assembly = self.assemble(words, chosen.byte_price)
        return Compiled(
            cipher, self.options, self._part, chosen.api, chosen.plan, assembly, chosen.byte_price
        )

    def dumps(self, lowered: Compiled) -> dict[str, Callable[[], str]]:
        return {
            "selection": lambda: listing(lowered.assembly.selected),
            "allocation": lambda: listing(lowered.assembly.routines),
        }

    def render(self, lowered: Compiled) -> Texts:
        cipher, api = lowered.cipher, lowered.api
        source, header = partial(render_source, lowered), partial(render_header, cipher, api, self.options)
        return Texts(*sealed(seal_of(cipher, api), source, header))

    def validate(self, lowered: Compiled, texts: Texts) -> Verdict:
        cipher, api, options = lowered.cipher, lowered.api, self.options
        try:
            validation = validate(texts.source, texts.header, self._part, self._trial(lowered))
        except CheckError:  # The fault may be an earlier stage's.
            check_words(lowered.assembly.program, self.machine.lanes, api, to_layers(cipher), options.key)
            raise
        others = "and in simavr." if "simavr" in validation.simulators else f"only. {why_no_simavr()}"
        checked = f"Validated in the built-in interpreter {others}"
        return Verdict(measured(api, options, validation) | {"symbols": _symbols(lowered.assembly)}, checked)

    def usual_cycles(self, lowered: Compiled) -> int:
        return self._trial(lowered).usual_cycles(AvrInterpreter(render_source(lowered), self._part))

    def _trial(self, lowered: Compiled) -> Trial:
        return Trial(lowered.api, lowered.cipher.encrypt, self.options.key, self.options.usual_blocks)


def _symbols(assembly: Assembly) -> dict[str, int]:
    """The bytes of each routine and table by itself, which sets a kernel apart from its wrappers."""
    routines = {routine.name: routine.size for routine in assembly.routines}
    return routines | {name: sum(map(len, rows)) for name, rows in assembly.program.tables.items()}
