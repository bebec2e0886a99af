"""What the source, the header and the report all say about a build."""

import hashlib
import re

from bitslice_gen.description.cipher import Cipher, Vector
from bitslice_gen.sbox.tables import to_hex


def vectors(cipher: Cipher, count: int) -> list[Vector]:
    """Known answers under public keys. Their bytes look random, so a wrong order cannot pass."""
    key_bytes, block_bytes = cipher.key.width // 8, cipher.block.width // 8
    seeds = (
        hashlib.shake_128(f"bsgen vector {i}".encode()).digest(key_bytes + block_bytes) for i in range(count)
    )
    inputs = ((seed[:key_bytes], seed[key_bytes:]) for seed in seeds)
    return [Vector(key, block, cipher.encrypt(key, block)) for key, block in inputs]


def summary(cipher: Cipher) -> str:
    return comment(plain_summary(cipher))


def plain_summary(cipher: Cipher) -> str:
    sboxes = "".join(f", {name} = {to_hex(table)}" for name, table in cipher.sboxes.items())
    return f"{cipher.block.width}-bit block, {cipher.key.width}-bit key{sboxes}"


def comment(text: str) -> str:
    """The text, made safe inside a C comment: it neither ends one, opens one, nor joins the next line."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text).rstrip("\\")
