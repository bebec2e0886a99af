"""`bsgen CIPHER`: compiles a cipher, validates the code and writes the files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bitslice_gen.capi import Operation
from bitslice_gen.cli.inputs import read_cipher, read_key, read_text, sbox_option
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import InputError, unknown
from bitslice_gen.files import replace_files
from bitslice_gen.options import Optimize, Options
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table, inverse, is_permutation, to_hex

if TYPE_CHECKING:
    from bitslice_gen.pipeline import AvrBuild as Build

_STAGES = ("description", "layers", "plan", "words", "selection", "allocation")

_path = partial(click.Path, path_type=Path, readable=False)


@click.command("CIPHER")
@click.option(
    "--target", type=click.Choice(["avr"]), default="avr", show_default=True, help="The kind of code."
)
@click.option("-o", "folder", type=_path(), metavar="DIR", help="Where to write.  [default: generated/NAME]")
@click.option("--name", metavar="NAME", help="The files' stem and the C prefix.  [default: from the cipher]")
@click.option(
    "--mcu", default=Options.mcu, show_default=True, metavar="MCU", help="avr-gcc's name of the part."
)
@sbox_option
@click.option(
    "--circuit",
    "circuits",
    type=_path(),
    multiple=True,
    metavar="FILE",
    help="Use this S-box circuit, from `bsgen sbox --json`.",
)
@click.option("--ops", metavar="LIST", help=f"Any of {', '.join(Operation)}, with commas.  [default: all]")
@click.option("--key", metavar="HEX|@FILE", help="Build this key into the code: no context, no _init.")
@click.option(
    "--optimize",
    type=click.Choice([each.value for each in Optimize]),
    default=Options.optimize.value,
    show_default=True,
    help="Fewest cycles; the least flash within 15% of those; or least flash.",
)
@click.option(
    "--blocks",
    type=int,
    metavar="N",
    help="The usual blocks per call.  [default: 1 for encrypt and decrypt, 2 for ctr, 16 for CBC]",
)
@click.option("--max-flash", type=click.IntRange(0), metavar="N", help="A hard limit, in bytes.")
@click.option(
    "--max-ram", type=click.IntRange(0), metavar="N", help="A hard limit on context and stack, in bytes."
)
@click.option(
    "--strategy",
    type=click.Choice(["bitslice", "auto"]),
    default="bitslice",
    show_default=True,
    help="How S-boxes are computed. auto picks the best there is.",
)
@click.option(
    "--verify",
    type=click.Choice(["auto", "simavr"]),
    default="auto",
    show_default=True,
    help="The built-in interpreter, and simavr where it is installed; or fail without simavr.",
)
@click.option("--dump", type=click.Choice(_STAGES), help="Print an intermediate form, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the report instead of the summary.")
@click.pass_context
def generate(context: click.Context, /, **given: Any) -> None:
    """Generate a built-in cipher, or one that a Python file describes, as NAME.S, NAME.h and NAME.json."""
    cipher = read_cipher(context.info_name or "", given["sboxes"])
    options = Options(
        name=cipher.name.replace("-", "") if given["name"] is None else given["name"],
        mcu=given["mcu"].lower(),
        operations=_operations(given["ops"]),
        key=None if given["key"] is None else read_key(given["key"], cipher),
        optimize=Optimize(given["optimize"]),
        blocks=given["blocks"],
        max_flash=given["max_flash"],
        max_ram=given["max_ram"],
        circuits=dict(_circuit(path, cipher) for path in given["circuits"]),
        require_simavr=given["verify"] == "simavr",
    )
    if given["dump"] and given["as_json"]:
        raise InputError("--dump prints text, not JSON. Leave out --json.")

    from bitslice_gen.pipeline import compile_avr

    def show(stage: str, text: Callable[[], str]) -> None:
        if stage == given["dump"]:
            click.echo(text())
            context.exit()

    with _progress_bars() as progress:
        build = compile_avr(cipher, options, progress, show)
    folder = given["folder"] or Path("generated", options.name)
    replace_files({folder / name: text for name, text in build.files.items()})
    if given["as_json"]:
        click.echo(build.files[f"{options.name}.json"], nl=False)
    else:
        click.echo(_summary(build, cipher, folder))
    checks = build.validation.why_no_simavr
    said = f"the built-in interpreter only. {checks}" if checks else "the built-in interpreter and in simavr."
    click.echo(f"Validated in {said}", err=given["as_json"])


def _operations(text: str | None) -> tuple[Operation, ...]:
    if text is None:
        return tuple(Operation)
    names = text.lower().replace("_", "-").replace(",", " ").split() or [text]
    for name in names:
        if name not in tuple(Operation):
            raise unknown("operation", name, (each.value for each in Operation))
    return tuple(map(Operation, names))


def _circuit(path: Path, cipher: Cipher) -> tuple[Table, Kernel]:
    from bitslice_gen.sbox.kernels import kernel_from_json

    table, kernel = kernel_from_json(read_text(path))
    own = list(cipher.sboxes.values())
    if table not in own + [inverse(each) for each in own if is_permutation(each)]:
        raise InputError(
            f"{path} is a circuit for {to_hex(table)}, which is neither an S-box of {cipher.name} nor the "
            f"inverse of one. To use that table, add --sbox {to_hex(table)}."
        )
    return table, kernel


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, float], None]]:
    """A bar for each task on a terminal, and elsewhere a line as each begins."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bars:

        def report(task: str, done: float) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=1)
                if not console.is_terminal:
                    click.echo(f"{task}...", err=True)
            bars.update(tasks[task], completed=done)

        yield report


def _summary(build: "Build", cipher: Cipher, folder: Path) -> str:
    report = build.report
    columns = ("blocks", "cycles", "flash", "ram", "stack")
    rows: list[Sequence[object]] = [("function", "blocks", "cycles", "flash", "RAM", "stack")]
    rows += [
        (name, *(figures[each] or "" for each in columns)) for name, figures in report["functions"].items()
    ]
    rows.append(("all", "", "", report["flash"], report["ram"], ""))
    width = max(len(str(row[0])) for row in rows)
    table = [f"  {name:<{width}}" + "".join(f"{cell:>9}" for cell in cells).rstrip() for name, *cells in rows]
    heading = f"{cipher.title} for {report['mcu']}, {report['strategy']}, optimized for {report['optimize']}"
    files = ", ".join(str(folder / name) for name in build.files)
    return "\n".join(
        [heading.replace("optimized for balanced", "balanced"), "", *table, "", f"Wrote {files}."]
    )
