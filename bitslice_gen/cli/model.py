"""`bsgen encrypt` and `bsgen decrypt`: the reference model, on the host."""

import json
from collections.abc import Callable, Sequence
from functools import partial

import click

from bitslice_gen.cli.inputs import read_cipher, read_hex, read_key, sbox_option
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import InputError
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.invert import decryption


def _command(name: str, model: Callable[[Cipher], Callable[[bytes, bytes], bytes]]) -> click.Command:
    @click.command(name, help=f"{name.capitalize()} whole blocks, each on its own, with the reference model.")
    @click.argument("cipher_name", metavar="CIPHER")
    @click.argument("data", metavar="HEX")
    @click.option("--key", required=True, metavar="HEX|@FILE", help="The key.")
    @sbox_option
    @click.option("--json", "as_json", is_flag=True, help="Print the result as a JSON string.")
    def command(cipher_name: str, data: str, key: str, sboxes: Sequence[str], as_json: bool) -> None:
        cipher = read_cipher(cipher_name, sboxes)
        secret, digits, size = read_key(key, cipher), read_hex(data, "data"), cipher.block.width // 4
        if not digits or len(digits) % size:
            raise InputError(f"The data has {len(digits)} hex digits. Give whole blocks of {size}.")
        run = model(cipher)
        result = "".join(
            run(secret, bytes.fromhex(digits[i : i + size])).hex() for i in range(0, len(digits), size)
        )
        click.echo(json.dumps(result) if as_json else result)

    return command


def _backward(cipher: Cipher) -> Callable[[bytes, bytes], bytes]:
    layers = to_layers(cipher)
    return partial(layers.apply, decryption(layers))


encrypt = _command("encrypt", lambda cipher: cipher.encrypt)
decrypt = _command("decrypt", _backward)
