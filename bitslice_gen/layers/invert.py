"""Derives decryption: the same layers, undone in the opposite order."""

from dataclasses import replace

from bitslice_gen.description.steps import inverse_title
from bitslice_gen.errors import InputError
from bitslice_gen.layers.ir import Layer, LayeredCipher, Linear, Substitute
from bitslice_gen.layers.routes import PACK, UNPACK
from bitslice_gen.sbox.tables import inverse, is_permutation, to_hex

_REMEDY = "Encryption and CTR need no inverse: use --ops encrypt,cbc-encrypt,ctr."


def decryption(cipher: LayeredCipher) -> tuple[Layer, ...]:
    """The rounds from ciphertext to plaintext, under the same round keys."""
    rounds = cipher.rounds
    undone: list[Layer] = []
    number = 0
    for layer in rounds:
        number += isinstance(layer, Substitute)
        undone.append(_undone(layer, f"after S-box layer {number}" if number else "before the first S-box"))
    return tuple(reversed(undone))


def _undone(layer: Layer, place: str) -> Layer:
    match layer:
        case Linear(matrix, title):
            undone = matrix.inverse()
            if undone is None:
                name = f"the layer {title}" if title else "the linear layer"
                raise InputError(f"Cannot decrypt: {name} {place} has no inverse. {_REMEDY}")
            return replace(layer, matrix=undone, title=_title(title, undone == matrix))
        case Substitute(tables, title):
            if lossy := [table for table in tables if not is_permutation(table)]:
                raise InputError(f"Cannot decrypt: the S-box {to_hex(lossy[0])} has no inverse. {_REMEDY}")
            inverses = tuple(map(inverse, tables))
            return Substitute(inverses, _title(title, inverses == tables))
        case _:
            return layer


def _title(title: str, involution: bool) -> str:
    if title in (PACK, UNPACK):
        return UNPACK if title == PACK else PACK
    return title if involution or not title else inverse_title(title)
