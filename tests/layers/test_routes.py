from random import Random

import pytest

from bitslice_gen import compile
from bitslice_gen.description.load import load
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.ir import Linear, Yield
from bitslice_gen.layers.routes import split_routes
from tests.support.random_ciphers import SHAPES, random_cipher


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", SHAPES)
def test_split_routes_compute_the_same_cipher(shape, seed):
    traced, rng = random_cipher(shape, seed), Random(seed)
    layers = to_layers(traced)
    key, block = rng.randbytes(layers.key_bits // 8), rng.randbytes(layers.block_bits // 8)
    assert layers.apply(split_routes(layers.rounds), key, block) == traced.encrypt(key, block)


def test_every_full_pass_of_katan_is_tapped_by_the_same_route():
    split = split_routes(to_layers(load("katan64")).rounds)
    assert split.count(split[1]) == 762 // 8


def test_the_key_register_of_katan_keeps_its_order():
    schedule = to_layers(load("katan64")).schedule
    last = max(
        i for i, layer in enumerate(schedule) if isinstance(layer, Yield) and layer.matrix.columns == 80
    )
    updates = {layer.matrix for layer in schedule[:last] if isinstance(layer, Linear)}
    assert sorted(update.is_identity for update in updates) == [False, True]


@pytest.mark.slow
def test_the_least_katan_taps_its_registers_in_one_place():
    assert compile("katan64", ops=["encrypt"], optimize="size").report["flash"] <= 900
