"""Reads the arguments that several commands share: a cipher with its S-boxes replaced, and hex."""

import codecs
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click

from bitslice_gen.description.cipher import Cipher
from bitslice_gen.description.load import load
from bitslice_gen.errors import InputError

F = TypeVar("F", bound=Callable[..., object])

_MAX_FILE_BYTES = 1 << 20


def sbox_option(command: F) -> F:
    return click.option(
        "--sbox",
        "sboxes",
        metavar="SBOX",
        multiple=True,
        help="Replace the S-box everywhere: a catalogue name, 16 hex digits, a file or -. "
        "Write NAME=SBOX where the cipher has several.",
    )(command)


def read_cipher(argument: str, sboxes: Iterable[str]) -> Cipher:
    from bitslice_gen.sbox.catalogue import resolve_table
    from bitslice_gen.sbox.properties import weaknesses
    from bitslice_gen.sbox.reader import require_permutation

    cipher, replaced = load(argument), set()
    for text in sboxes:
        prefix, _, rest = text.partition("=")
        named = prefix in cipher.sboxes and not Path(text).is_file()
        name = cipher.sbox_named(prefix if named else None)
        if name in replaced:
            raise InputError(f"--sbox replaces the S-box {name} twice. Give one table for it.")
        table = resolve_table(rest if named else text)
        require_permutation(table)
        if faults := weaknesses(table, cipher.sboxes[name]):
            click.echo(
                f"Warning: this S-box is weaker than {cipher.name}'s own: {'; '.join(faults)}.", err=True
            )
        cipher = cipher.with_sbox(name, table)
        replaced.add(name)
    return cipher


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
