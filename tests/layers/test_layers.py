"""Cutting a description into layers, and parting the key schedule from the rounds."""

from itertools import groupby
from random import Random

import pytest

from bitslice_gen import CheckError, SBox, cat, cipher, layer, layers
from bitslice_gen.description.load import load
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.constants import gather_constants
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import AddConstant, AddKey, Linear, Substitute
from bitslice_gen.layers.routes import PACK, UNPACK, fuse_routes
from tests.support.vectors import known_answers

S, T = SBox("C56B90AD3EF84712"), SBox("BF32AC916780E5D4", "T")
CIPHERS = ["prince", "led-80", "rectangle-80", "present-128", "gift-64", "piccolo-80"]


def tangle(seed):
    """A description that takes invertible steps in any order, with no rounds to speak of."""
    rng = Random(seed)
    block = rng.choice([32, 48, 64, 128])
    order = rng.sample(range(block), block)
    mix, shuffle = layer("Mix")(lambda x: x ^ x >> 5 ^ 3), layer("Shuffle")(lambda x: x.gather(order))
    steps = [
        lambda x, key: S(x),
        lambda x, key: cat(T.inverse(x[-8:]), x[12:-8], S(x[:12])),
        lambda x, key: cat(x[:-16], x[-16:] ^ T(x[:16] ^ key[:16])),
        lambda x, key: x ^ key[:block],
        lambda x, key: cat(x[8:], x[:8] ^ key[-8:]),
        lambda x, key: x ^ rng.getrandbits(block),
        lambda x, key: x.rotl(rng.randrange(block)),
        lambda x, key: x ^ x << 7,
        lambda x, key: mix(x),
        lambda x, key: shuffle.inverse(x),
    ]
    updates = [lambda k: k, lambda k: k.rotl(13) ^ 5, lambda k: cat(S(k[:8]), k[8:]), lambda k: k ^ k >> 9]

    @cipher(block=block, key=136)
    def tangled(x, key):
        for step in rng.choices(steps, k=10):
            x, key = step(x, key), rng.choice(updates)(key)
        return x

    return tangled.trace()


@pytest.mark.parametrize("seed", range(25))
def test_the_layers_of_any_description_compute_it_both_ways(seed):
    described, rng = tangle(seed), Random(seed)
    layered = to_layers(described)
    key, block = rng.randbytes(17), rng.randbytes(layered.block_bits // 8)
    result = described.encrypt(key, block)
    assert layered.apply(layered.rounds, key, block) == result
    assert layered.apply(fuse_routes(layered.rounds), key, block) == result
    assert layered.apply(decryption(layered), key, result) == block


@pytest.mark.parametrize("name", CIPHERS)
def test_routes_stand_at_both_ends_and_between_any_two_sbox_layers(name):
    rounds = to_layers(load(name)).rounds
    assert (rounds[0].title, rounds[-1].title) == (PACK, UNPACK)
    for is_sbox, run in groupby(rounds, lambda each: isinstance(each, Substitute)):
        run = list(run)
        assert len(run) == 1 if is_sbox else any(isinstance(each, Linear) and each.routes for each in run)


@pytest.mark.parametrize(("name", "count"), [("led-64", 1), ("led-128", 2), ("led-80", 5), ("prince", 3)])
def test_round_keys_that_recur_are_made_once(name, count):
    assert len(to_layers(load(name)).key_masks) == count


def test_the_bits_that_a_round_key_never_touches_are_known():
    assert {mask.bit_count() for mask in to_layers(load("gift-64")).key_masks} == {32}


def test_keys_that_are_added_in_a_row_become_one():
    described = cipher(block=32, key=64)(lambda x, key: S(x ^ key[:32] ^ 7 ^ key[32:]))
    assert sum(isinstance(each, AddKey) for each in to_layers(described.trace()).rounds) == 1


def test_equal_rounds_come_out_as_equal_layers():
    rounds = to_layers(load("present-80")).rounds
    assert len({each for each in rounds if isinstance(each, Linear) and "pLayer" in each.title}) == 1


@pytest.mark.parametrize("name", CIPHERS)
def test_constants_make_up_for_sboxes_that_invert_some_inputs_and_outputs(name):
    def masked(each):
        if not isinstance(each, Substitute):
            return each
        return Substitute(tuple(tuple(table[x ^ 5] ^ 9 for x in range(16)) for table in each.tables), "")

    layered, (key, plaintext, ciphertext) = to_layers(load(name)), known_answers(name)[-1]
    masks = {
        table: (5, 9) for each in layered.rounds if isinstance(each, Substitute) for table in each.tables
    }
    gathered = gather_constants(layered.rounds, masks)
    assert layered.apply(map(masked, gathered), key, plaintext) == ciphertext
    if not layered.solved:
        kinds = [type(each) for each in gathered]
        assert kinds.count(AddConstant) == kinds.count(Substitute) + 1


def test_layers_that_differ_from_the_description_are_caught(monkeypatch):
    gather = layers.gather_routes
    monkeypatch.setattr(layers, "gather_routes", lambda drafts, bits: gather([*drafts, AddConstant(1)], bits))
    with pytest.raises(CheckError, match="differ from its description"):
        to_layers(load("prince"))


@pytest.mark.parametrize(
    "name", ["present-80", "rectangle-80", "rectangle-128", "gift-64", "twine-80", "led-80"]
)
def test_a_key_schedule_of_like_rounds_has_no_odd_first_or_last_leg(name):
    steps = [each for each in to_layers(load(name)).schedule if not isinstance(each, AddConstant)][1:]
    period = steps.index(steps[0], 1)
    assert steps[period:] == steps[:-period]
