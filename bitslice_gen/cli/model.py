"""`bsgen encrypt` and `bsgen decrypt`: the reference model, on the host."""

import json
from collections.abc import Sequence

import click

from bitslice_gen.cli import inputs
from bitslice_gen.errors import InputError


def _command(name: str) -> click.Command:
    summary = f"{name.capitalize()} whole blocks, each on its own, with the reference model."

    @click.command(name, inputs.KeyedCommand, help=summary)
    @click.argument("cipher_name", metavar="CIPHER", shell_complete=inputs.complete_cipher)
    @click.argument("data", metavar="HEX")
    @click.option("--key", required=True, metavar="HEX|@FILE", help="The key.")
    @inputs.sbox_option()
    @click.option("--json", "as_json", is_flag=True, help="Print the result as a JSON string.")
    def command(cipher_name: str, data: str, key: str, sboxes: Sequence[str], as_json: bool) -> None:
        from bitslice_gen.driver.model import Model

        cipher = inputs.read_cipher(cipher_name, sboxes)
        secret, digits = inputs.read_key(key, cipher), inputs.read_hex(data, "data")
        size = cipher.block.width // 4
        if not digits or len(digits) % size:
            raise InputError(f"The data has {len(digits)} hex digits. Give whole blocks of {size}.")
        model = Model(cipher)
        result = (model.encrypt if name == "encrypt" else model.decrypt)(secret, bytes.fromhex(digits)).hex()
        click.echo(json.dumps(result) if as_json else result)

    return command


encrypt, decrypt = _command("encrypt"), _command("decrypt")
