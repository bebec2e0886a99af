"""The second stage: the cipher as a sequence of layers, with its key schedule apart."""

import random

from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import CheckError
from bitslice_gen.layers.cut import cut_rounds
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.layers.keys import split_schedule
from bitslice_gen.layers.routes import gather_routes


def to_layers(cipher: Cipher) -> LayeredCipher:
    drafts = gather_routes(cut_rounds(cipher.block, cipher.output), cipher.block.width)
    rounds, schedule = split_schedule(drafts, cipher.key)
    layered = LayeredCipher(cipher.block.width, cipher.key.width, tuple(rounds), tuple(schedule))
    _check(layered, cipher)
    return layered


def _check(layered: LayeredCipher, cipher: Cipher) -> None:
    chance = random.Random(0)
    for _ in range(4):
        key, block = chance.randbytes(layered.key_bits // 8), chance.randbytes(layered.block_bits // 8)
        if layered.apply(layered.rounds, key, block) != cipher.encrypt(key, block):
            raise CheckError(f"The layers of {cipher.name} differ from its description. Please report this.")
