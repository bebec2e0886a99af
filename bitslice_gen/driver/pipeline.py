"""The compiler, from a traced description to validated files."""

from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.strategies.common.circuits import Progress
from bitslice_gen.strategies.host.check import check_wide
from bitslice_gen.strategies.host.plan import plan_wide
from bitslice_gen.strategies.host.write_programs import write_wide
from bitslice_gen.strategies.registers.candidates import Candidate
from bitslice_gen.targets.avr.assemble import assemble
from bitslice_gen.targets.avr.emit import Compiled, listing, render_source
from bitslice_gen.targets.avr.parts import find_part
from bitslice_gen.targets.avr.select import LANES
from bitslice_gen.targets.avr.simulator.toolchain import why_no_simavr
from bitslice_gen.targets.c import emit as c
from bitslice_gen.targets.c.check import check
from bitslice_gen.targets.c.select import Selection
from bitslice_gen.targets.common.header import render_header
from bitslice_gen.targets.common.report import Report, make_report, render_report
from bitslice_gen.tune.tuner import Tuner, api_of, program_of
from bitslice_gen.validate import Validation, validate
from bitslice_gen.words.check import check_words

Show = Callable[[str, Callable[[], str]], None]
"""Gets each stage's name, and a function that prints what the stage made."""

_TABLE_WARNING = (
    "The strategy table is not constant time: other programs on the machine can learn the key through the "
    "cache. Use --strategy auto unless nothing else runs there."
)


@dataclass(frozen=True)
class Code:
    """Validated, for any target."""

    api: Api
    source: str
    header: str
    report: Report
    checked: str
    """What validated it, and what could not be checked."""
    warnings: tuple[str, ...]

    @property
    def files(self) -> dict[str, str]:
        name, suffix = self.api.name, "S" if self.report["target"] == "avr" else "c"
        return {
            f"{name}.{suffix}": self.source,
            f"{name}.h": self.header,
            f"{name}.json": render_report(self.report),
        }


@dataclass(frozen=True)
class AvrCode(Code):
    compiled: Compiled
    validation: Validation


def compile_avr(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> AvrCode:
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
    missing = validation.why_no_simavr
    checked = "Validated in the built-in interpreter " + (f"only. {missing}" if missing else "and in simavr.")
    return AvrCode(api, source, header, make_report(compiled, validation), checked, (), compiled, validation)


def lower(cipher: Cipher, layers: LayeredCipher, chosen: Candidate, options: Options) -> Compiled:
    """From a plan through the word program to linked instructions, with the user's key if there is one."""
    part, api = find_part(options.mcu), api_of(chosen.plan, layers, options)
    program = program_of(chosen.plan, api, layers.round_keys(options.key) if options.key else [])
    assembly = assemble(program, part, chosen.byte_price)
    return Compiled(cipher, options, part, api, chosen.plan, assembly, chosen.byte_price)


def compile_c(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> Code:
    emitted = translate_to_c(cipher, options, progress, show)
    progress("Validating", 0)
    check_wide(emitted.selection.plan, emitted.selection.words)
    checked = check(emitted)
    progress("Validating", 1)
    warnings = (_TABLE_WARNING,) if options.strategy == "table" else ()
    return Code(emitted.api, emitted.source, emitted.header, c.make_report(emitted), checked, warnings)


def translate_to_c(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> c.Emitted:
    """The files before validation."""
    show("description", cipher.__str__)

    layers = to_layers(cipher)
    show("layers", layers.__str__)

    plan = plan_wide(layers, options, progress)
    show("plan", plan.__str__)

    words = write_wide(plan)
    show("words", words.__str__)

    selection = Selection(plan, words, on_x86=options.target == "x86")
    show("selection", selection.__str__)

    return c.emit(cipher, options, selection)
