"""Reads the arguments that several commands share: a cipher with its S-boxes replaced, and hex."""

import codecs
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from bitslice_gen.avr.parts import PARTS
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.description.load import built_in, load
from bitslice_gen.errors import InputError
from bitslice_gen.sbox.tables import Table

Completer = Callable[[click.Context, object, str], list[CompletionItem]]

_MAX_FILE_BYTES = 1 << 20


def completing(names: Callable[[], Iterable[str]], files: bool = False) -> Completer:
    """Completes an argument with one of the names, or failing that, with a path if `files` is set."""

    def complete(context: click.Context, parameter: object, start: str) -> list[CompletionItem]:
        items = [CompletionItem(name) for name in names() if name.startswith(start)]
        return items or [CompletionItem(start, type="file")] * files

    return complete


def _sbox_names() -> Iterable[str]:
    from bitslice_gen.sbox.catalogue import entries

    return entries()


complete_cipher = completing(built_in, files=True)
mcu_option = partial(click.option, "--mcu", metavar="MCU", shell_complete=completing(lambda: PARTS))
sbox_option = partial(
    click.option,
    "--sbox",
    "sboxes",
    metavar="SBOX",
    multiple=True,
    shell_complete=completing(_sbox_names, files=True),
    help="Replace the S-box everywhere: a catalogue name, 16 hex digits, a file or -. "
    "Write NAME=SBOX where the cipher has several.",
)
path_type = partial(click.Path, path_type=Path, readable=False)


def warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


def read_cipher(argument: str, sboxes: Iterable[str]) -> Cipher:
    cipher = load(argument)
    return replace_sboxes(cipher, [read_sbox(text, cipher) for text in sboxes])


def read_sbox(text: str, cipher: Cipher) -> tuple[str, Table]:
    """Which S-box is replaced, and by what."""
    prefix, _, rest = text.partition("=")
    named = prefix in cipher.sboxes and not os.path.isfile(text)
    return cipher.sbox_named(prefix if named else None), _table(rest if named else text)


def _table(text: str) -> Table:
    from bitslice_gen.model import read_table

    # Standard input can be read only once, however many ciphers get its table.
    tables: dict[str, Table] = click.get_current_context().meta.setdefault(__name__, {})
    if text not in tables:
        tables[text] = read_table(text)
    return tables[text]


def replace_sboxes(cipher: Cipher, replacements: Iterable[tuple[str, Table]]) -> Cipher:
    from bitslice_gen.model import with_sboxes

    changed, warnings = with_sboxes(cipher, replacements)
    for warning in warnings:
        warn(warning)
    return changed


def read_key(argument: str, cipher: Cipher) -> bytes:
    key = read_hex(read_text(Path(argument[1:])) if argument.startswith("@") else argument, "key")
    if 4 * len(key) != cipher.key.width:
        raise InputError(
            f"The key has {len(key)} hex digits. Give the {cipher.key.width // 4} of a "
            f"{cipher.key.width}-bit key for {cipher.name}."
        )
    return bytes.fromhex(key)


def read_hex(text: str, what: str) -> str:
    """The digits, without the usual separators. A message never repeats them, since they may be a key."""
    groups = [group.removeprefix("0x") for group in re.split(r"[\s,:_-]+", text.lower())]
    digits = "".join(groups)
    if stray := re.search("[^0-9a-f]", digits):
        raise InputError(
            f"Character {stray.start() + 1} of the {what} is not a hex digit. Use only 0-9 and a-f."
        )
    if sum(map(bool, groups)) > 1 and any(len(group) % 2 for group in groups):
        raise InputError(
            f"A group of the {what}'s hex digits is not whole bytes. Write two digits for each byte."
        )
    return digits


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > _MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MAX_FILE_BYTES >> 20} MiB. Check the path.")
    try:
        return data.decode(
            "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text. Save it as UTF-8, and a key as hex digits.") from None
