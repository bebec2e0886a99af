"""The second stage: the cipher as a sequence of layers, with its key schedule apart."""

import random
from functools import lru_cache

from bitslice_gen.description.cipher import Cipher
from bitslice_gen.errors import CheckError
from bitslice_gen.layers.cut import cut_rounds
from bitslice_gen.layers.invert import obstacle
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.layers.keys import split_schedule
from bitslice_gen.layers.routes import gather_routes
from bitslice_gen.layers.solve import solve


@lru_cache(maxsize=16)
def to_layers(cipher: Cipher) -> LayeredCipher:
    width = cipher.block.width
    directions = [gather_routes(cut_rounds(cipher.block, cipher.output), width)]
    if obstacle(directions[0]) and (graph := solve(directions[0], width)):
        directions.append(gather_routes(cut_rounds(*graph), width))
    (rounds, *solved), schedule = split_schedule(directions, cipher)
    layered = LayeredCipher(width, cipher.key.width, tuple(rounds), tuple(schedule), *map(tuple, solved))
    _check(layered, cipher)
    return layered


def _check(layered: LayeredCipher, cipher: Cipher) -> None:
    chance = random.Random(0)
    for _ in range(4):
        key, block = chance.randbytes(layered.key_bits // 8), chance.randbytes(layered.block_bits // 8)
        result = cipher.encrypt(key, block)
        undone = layered.apply(layered.solved, key, result) if layered.solved else block
        if layered.apply(layered.rounds, key, block) != result or undone != block:
            raise CheckError(f"The layers of {cipher.name} differ from its description. Please report this.")
