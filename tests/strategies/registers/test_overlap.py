"""Round keys that share words with their neighbours are stored without them."""

import pytest

from bitslice_gen import SBox, cat, cipher
from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import compile_cipher
from bitslice_gen.layers import to_layers
from bitslice_gen.strategies.common.context import Slot
from bitslice_gen.strategies.registers.overlap import overlap

S = SBox("C56B90AD3EF84712")


def found(traced):
    layers = to_layers(traced)
    words = tuple(
        tuple(range(start + bit, start + 32, 4))
        for start in range(0, layers.block_bits, 32)
        for bit in range(4)
    )
    return overlap(layers, tuple(Slot(key, words, (0,) * len(words)) for key in range(len(layers.key_masks))))


def sliding(update):
    """Eleven round keys, each the low half of a key that `update` changes by the round's number."""

    @cipher(block=32, key=64)
    def slide(x, key):
        for r in range(1, 11):
            x = cat(*S.columns(*(x ^ key[:32]).split(8))).rotl(3)
            key = update(key, r)
        return x ^ key[:32]

    return slide.trace()


def by_bytes(key, r):
    """Two bytes of each round key come from the one before: one as it is, and one as a sum."""
    *rest, a, b, c, d = key.split(8)
    return cat(S(c) ^ r, S(d), *rest, a ^ b, b)


@pytest.mark.parametrize(("name", "shared"), [("rectangle-128", 3), ("present-80", 0), ("gift-64", 0)])
def test_the_words_that_follow_from_the_key_before_are_found(name, shared):
    each = found(load(name))
    assert (len(each.inherited) if each else 0) == shared


def test_a_word_that_takes_the_round_s_number_on_its_way_is_not_shared():
    assert len(found(sliding(lambda key, r: cat(S(key[:16]), key[16:]))).inherited) == 2
    assert len(found(sliding(lambda key, r: cat(S(key[:16]), key[16:]) ^ r)).inherited) == 1


def test_both_directions_complete_the_stored_words():
    options = read_options("slide", ops="encrypt,decrypt", optimize="speed", max_ram=44)
    assert compile_cipher(sliding(by_bytes), options).report["context"] == 2 + 11 * 2 + 2
