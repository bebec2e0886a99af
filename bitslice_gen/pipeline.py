"""The compiler, from a traced description to validated files."""

from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.avr.assemble import assemble
from bitslice_gen.avr.parts import find_part
from bitslice_gen.avr.select import LANES
from bitslice_gen.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.emit.avr import listing, render_source
from bitslice_gen.emit.header import render_header
from bitslice_gen.emit.report import Report, make_report, render_report
from bitslice_gen.layers import to_layers
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Progress
from bitslice_gen.tune import api_of, tune
from bitslice_gen.validate import Validation, validate
from bitslice_gen.words.program import write_program


@dataclass(frozen=True)
class Build:
    api: Api
    source: str
    header: str
    report: Report
    validation: Validation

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
    show: Callable[[str, Callable[[], str]], None] = lambda stage, text: None,
) -> Build:
    """`show` gets each stage's name, and a function that prints what the stage made."""
    part = find_part(options.mcu)
    show("description", cipher.__str__)

    layers = to_layers(cipher)
    show("layers", layers.__str__)

    chosen = tune(layers, options, part, progress).candidate
    show("plan", chosen.plan.__str__)

    api = api_of(chosen.plan, layers, options)
    program = write_program(chosen.plan, api, LANES, layers.round_keys(options.key) if options.key else [])
    show("words", program.__str__)

    assembly = assemble(program, part, chosen.byte_price)
    show("selection", lambda: listing(assembly.selected))
    show("allocation", lambda: listing(assembly.routines))

    source, header = render_source(assembly, cipher, api, options, part), render_header(cipher, api, options)
    validation = validate(
        source, header, api, part, cipher,
        key=options.key, blocks=options.usual_blocks, require_simavr=options.require_simavr,
    )  # fmt: skip
    return Build(api, source, header, make_report(cipher, api, options, validation), validation)
