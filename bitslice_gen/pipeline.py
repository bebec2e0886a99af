"""The compiler for AVR, from a traced description to validated files."""

from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.avr.assemble import assemble
from bitslice_gen.avr.parts import find_part
from bitslice_gen.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.emit.avr import Compiled, listing, render_source
from bitslice_gen.emit.header import render_header
from bitslice_gen.emit.report import Report, make_report, render_report
from bitslice_gen.layers import to_layers
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Progress
from bitslice_gen.tune import api_of, program_of, tune
from bitslice_gen.validate import Validation, validate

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
    part = find_part(options.mcu)
    show("description", cipher.__str__)

    layers = to_layers(cipher)
    show("layers", layers.__str__)

    chosen = tune(layers, options, part, progress).candidate
    show("plan", chosen.plan.__str__)

    api = api_of(chosen.plan, layers, options)
    program = program_of(chosen.plan, api, layers.round_keys(options.key) if options.key else [])
    show("words", program.__str__)

    assembly = assemble(program, part, chosen.byte_price)
    show("selection", lambda: listing(assembly.selected))
    show("allocation", lambda: listing(assembly.routines))

    compiled = Compiled(cipher, options, part, api, chosen.plan, assembly, chosen.byte_price)
    source, header = render_source(compiled), render_header(cipher, api, options)
    validation = validate(
        source, header, api, part, cipher,
        key=options.key, blocks=options.usual_blocks, require_simavr=options.require_simavr,
    )  # fmt: skip
    return AvrBuild(compiled, source, header, make_report(compiled, validation), validation)
