"""The compiler for AVR, from a traced description to validated files."""

from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.avr.assemble import assemble
from bitslice_gen.avr.parts import find_part
from bitslice_gen.avr.select import LANES
from bitslice_gen.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.emit.avr import Compiled, listing, render_source
from bitslice_gen.emit.header import render_header
from bitslice_gen.emit.report import Report, make_report, render_report
from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Progress
from bitslice_gen.tune.candidates import Candidate
from bitslice_gen.tune.tuner import Tuner, api_of, program_of
from bitslice_gen.validate import Validation, validate
from bitslice_gen.validate.toolchain import why_no_simavr
from bitslice_gen.words.check import check_words

Show = Callable[[str, Callable[[], str]], None]
"""Gets each stage's name, and a function that prints what the stage made."""


@dataclass(frozen=True)
class AvrBuild:
    compiled: Compiled
    source: str
    header: str
    report: Report
    validation: Validation

    @property
    def api(self) -> Api:
        return self.compiled.api

    @property
    def checked(self) -> str:
        missing = self.validation.why_no_simavr
        return "Validated in the built-in interpreter " + (
            f"only. {missing}" if missing else "and in simavr."
        )

    @property
    def files(self) -> dict[str, str]:
        name = self.api.name
        return {
            f"{name}.S": self.source,
            f"{name}.h": self.header,
            f"{name}.json": render_report(self.report),
        }


def compile_avr(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> AvrBuild:
    if options.require_simavr and (missing := why_no_simavr()):
        raise BsgenError(missing)
    part = find_part(options.mcu)
    show("description", cipher.__str__)

    layers = to_layers(cipher)
    show("layers", layers.__str__)

    chosen = Tuner(layers, options, part, progress).choose(options).candidate
    show("plan", chosen.plan.__str__)

    compiled = lower(cipher, layers, chosen, options)
    show("words", compiled.assembly.program.__str__)
    show("selection", lambda: listing(compiled.assembly.selected))
    show("allocation", lambda: listing(compiled.assembly.routines))

    api = compiled.api
    source, header = render_source(compiled), render_header(cipher, api, options)
    try:
        validation = validate(
            source, header, api, part, cipher,
            key=options.key, blocks=options.usual_blocks, require_simavr=options.require_simavr,
        )  # fmt: skip
    except CheckError:
        check_words(compiled.assembly.program, LANES, api, layers, options.key)  # Names an earlier fault.
        raise
    return AvrBuild(compiled, source, header, make_report(compiled, validation), validation)


def lower(cipher: Cipher, layers: LayeredCipher, chosen: Candidate, options: Options) -> Compiled:
    """From a plan through the word program to linked instructions, with the user's key if there is one."""
    part, api = find_part(options.mcu), api_of(chosen.plan, layers, options)
    program = program_of(chosen.plan, api, layers.round_keys(options.key) if options.key else [])
    assembly = assemble(program, part, chosen.byte_price)
    return Compiled(cipher, options, part, api, chosen.plan, assembly, chosen.byte_price)
