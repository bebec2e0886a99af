"""`bsgen CIPHER`: compiles a cipher, validates the code and writes the files."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bitslice_gen.capi import Operation
from bitslice_gen.cli.inputs import (
    KeyedCommand,
    mcu_option,
    path_type,
    read_cipher,
    read_file,
    read_key,
    sbox_option,
    warn,
)
from bitslice_gen.cli.leftovers import leftovers
from bitslice_gen.cli.progress import progress_bars
from bitslice_gen.cli.summary import summary
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import InputError
from bitslice_gen.options import ALL_STRATEGIES, EXPORTS, STRATEGIES, Optimize, Options, read_options
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table, inverse, is_permutation, to_hex

_STAGES = ("description", "layers", "plan", "words", "selection", "allocation")


@click.command("CIPHER", KeyedCommand)
@click.option(
    "--target",
    type=click.Choice(list(STRATEGIES)),
    default="avr",
    show_default=True,
    help="AVR assembly, portable C, or C with x86 SIMD.",
)
@click.option(
    "-o", "folder", type=path_type(), metavar="DIR", help="Where to write.  [default: generated/NAME]"
)
@click.option("--name", metavar="NAME", help="The files' stem and the C prefix.  [default: from the cipher]")
@mcu_option(help=f"avr-gcc's name of the part.  [default: {Options.mcu}; for Arduino, atmega328p]")
@sbox_option()
@click.option(
    "--circuit",
    "circuits",
    type=path_type(),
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
    type=click.Choice(ALL_STRATEGIES),
    help="S-boxes by gates (bitslice), by lookup (table) or, on x86, by pshufb (vperm); on AVR, eight blocks "
    "at once (bulk) or the least code (tiny). auto picks the best that is constant time.  "
    "[default: bitslice; for x86, auto]",
)
@click.option(
    "--verify",
    type=click.Choice(["auto", "simavr"]),
    default="auto",
    show_default=True,
    help="The built-in interpreter, and simavr where it is installed; or fail without simavr.",
)
@click.option(
    "--export",
    type=click.Choice(EXPORTS),
    help="Write a library for Arduino and PlatformIO, Atmel's syntax, or a cipher folder for FELICS.",
)
@click.option("--templates", type=path_type(), metavar="DIR", help="Use these templates before the shipped.")
@click.option("--dump", type=click.Choice(_STAGES), help="Print an intermediate form, and write nothing.")
@click.option(
    "--explore", is_flag=True, help="Print the best trades of cycles, flash and RAM, and write nothing."
)
@click.option("--json", "as_json", is_flag=True, help="Print the report instead of the summary.")
@click.pass_context
def generate(
    context: click.Context,
    /,
    folder: Path | None,
    sboxes: tuple[str, ...],
    circuits: tuple[Path, ...],
    key: str | None,
    templates: Path | None,
    dump: str | None,
    explore: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Generate a built-in cipher, or one that a Python file describes: source, header and JSON report."""
    cipher = read_cipher(context.info_name or "", sboxes)
    options = read_options(cipher.name, key=None if key is None else read_key(key, cipher), **given)
    options = replace(options, circuits=_circuits(circuits, cipher))
    if dump and as_json:
        raise InputError("--dump prints text, not JSON. Leave out --json.")
    if explore:
        options.require_avr("--explore")
        if dump:
            raise InputError("--explore and --dump print different things. Give one of them.")

        from bitslice_gen.cli.explore import print_front

        print_front(cipher, replace(options, strategy=given["strategy"] or "auto"), as_json)
        return

    from bitslice_gen.build import make_build

    stages = []

    def show(stage: str, text: Callable[[], str]) -> None:
        stages.append(stage)
        if stage == dump:
            click.echo(text())
            context.exit()

    with progress_bars() as progress:
        build = make_build(cipher, options, templates, progress, show)
    if dump:
        raise InputError(f"The target {options.target} has no stage {dump}. Choose from {', '.join(stages)}.")
    folder = folder or _usual_folder(cipher, options)
    build.write(folder)
    for warning in (*build.warnings, *leftovers(folder, build.files, options.name)):
        warn(warning)
    if as_json:
        click.echo(json.dumps(build.report, indent=2))
    else:
        click.echo(summary(cipher.title, build.report, folder, list(build.files)))
    click.echo(build.checked, err=as_json)


def _usual_folder(cipher: Cipher, options: Options) -> Path:
    if options.export == "felics":
        return Path("generated", f"{options.name}_{cipher.block.width}_{cipher.key.width}_v01")
    return Path("generated", "-".join(filter(None, [options.name, options.export])))


def _circuits(paths: Iterable[Path], cipher: Cipher) -> dict[Table, Kernel]:
    circuits: dict[Table, Kernel] = {}
    for table, kernel in (_circuit(path, cipher) for path in paths):
        if circuits.setdefault(table, kernel) != kernel:
            raise InputError(f"--circuit gives two circuits for {to_hex(table)}. Give one for each table.")
    return circuits


def _circuit(path: Path, cipher: Cipher) -> tuple[Table, Kernel]:
    from bitslice_gen.sbox.kernels import kernel_from_json

    text = read_file(str(path))
    try:
        table, kernel = kernel_from_json(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    own = list(cipher.sboxes.values())
    if table not in own + [inverse(each) for each in own if is_permutation(each)]:
        raise InputError(
            f"{path} is a circuit for {to_hex(table)}, which is neither an S-box of {cipher.name} nor the "
            f"inverse of one. To use that table, add --sbox {to_hex(table)}."
        )
    return table, kernel
