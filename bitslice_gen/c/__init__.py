"""The back end for the targets `c` and `x86`: from the layers to one validated C file."""

from collections.abc import Callable
from dataclasses import dataclass

from bitslice_gen.c.check import check
from bitslice_gen.c.emit import Emitted, emit, make_report
from bitslice_gen.c.program import Program
from bitslice_gen.capi import Api
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.emit.report import Report, render_report
from bitslice_gen.layers import to_layers
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Progress
from bitslice_gen.plan.wide import plan_wide
from bitslice_gen.words.wide import write_wide
from bitslice_gen.words.wide.check import check_wide

Show = Callable[[str, Callable[[], str]], None]

_TABLE_WARNING = (
    "The strategy table is not constant time: other programs on the machine can learn the key through the "
    "cache. Use --strategy auto unless nothing else runs there."
)


@dataclass(frozen=True)
class CBuild:
    api: Api
    source: str
    header: str
    report: Report
    checked: str
    """What validated it, and what could not be checked."""
    warnings: tuple[str, ...]

    @property
    def files(self) -> dict[str, str]:
        name = self.api.name
        return {
            f"{name}.c": self.source,
            f"{name}.h": self.header,
            f"{name}.json": render_report(self.report),
        }


def compile_c(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> CBuild:
    emitted = translate(cipher, options, progress, show)
    progress("Validating", 0)
    check_wide(emitted.program.plan, emitted.program.words)
    checked = check(emitted)
    progress("Validating", 1)
    warnings = (_TABLE_WARNING,) if options.strategy == "table" else ()
    return CBuild(emitted.api, emitted.source, emitted.header, make_report(emitted), checked, warnings)


def translate(
    cipher: Cipher,
    options: Options,
    progress: Progress = lambda task, done: None,
    show: Show = lambda stage, text: None,
) -> Emitted:
    """The files before validation."""
    show("description", cipher.__str__)

    layers = to_layers(cipher)
    show("layers", layers.__str__)

    plan = plan_wide(layers, options, progress)
    show("plan", plan.__str__)

    words = write_wide(plan)
    show("words", words.__str__)

    program = Program(plan, words, on_x86=options.target == "x86")
    show("selection", program.__str__)

    return emit(cipher, options, program)
