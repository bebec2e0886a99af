"""The known answers of the built-in ciphers."""

import tomllib
from pathlib import Path

from bitslice_gen.description.cipher import Vector

GROUPS = tomllib.loads((Path(__file__).parent.parent / "ciphers/vectors.toml").read_text())
"""For each cipher, its rows by source."""


def known_answers(cipher: str) -> list[Vector]:
    return [Vector(*map(bytes.fromhex, row.split())) for group in GROUPS[cipher] for row in group["rows"]]
