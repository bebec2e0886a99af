from random import Random

import pytest

from bitslice_gen.description.cipher import Cipher
from bitslice_gen.description.graph import Affine, Input, Lookup, Node, apply, xor
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import AddConstant, Linear, Substitute, run
from bitslice_gen.layers.solve import solve_keyless
from bitslice_gen.support.gf2 import Matrix

SQUARES = tuple(x * x % 16 for x in range(16))
"""No permutation."""
COPY_LOW = Linear(Matrix.selecting([*range(4), *range(8)], 8))
ADD_TO_HIGH = Linear(Matrix((*(0x101 << i for i in range(4)), *(0x10 << i for i in range(4))), 12))
FEISTEL_STEP = [COPY_LOW, AddConstant(0x5), Substitute((SQUARES,), "S-box"), ADD_TO_HIGH, AddConstant(0x81)]


@pytest.mark.parametrize("steps", [1, 3])
def test_feistel_steps_without_keys_are_undone_on_every_state(steps):
    layers = FEISTEL_STEP * steps
    undoing = solve_keyless(layers, 8)
    assert [run(layers + undoing, state)[0] for state in range(256)] == list(range(256))


def test_a_start_that_is_still_in_the_state_is_found_without_s_boxes():
    layers = [COPY_LOW, Substitute((SQUARES,), "S-box")]
    undoing = solve_keyless(layers, 8)
    assert not any(isinstance(layer, Substitute) for layer in undoing)
    assert [run(layers + undoing, state)[0] for state in range(256)] == list(range(256))


def test_layers_that_lose_information_are_not_undone():
    assert solve_keyless([Substitute((SQUARES,), "S-box")], 8) is None
    assert solve_keyless([Linear(Matrix.selecting(range(4), 8))], 8) is None


@pytest.mark.parametrize("sizes", [(3, 3), (8, 8), (6, 4)])
def test_s_boxes_take_their_size_from_their_tables(sizes):
    """The language has only nibbles, so this Feistel cipher is built as a graph."""
    rng = Random(0)
    block, key = Node(Input(), (), 96, on_data=True), Node(Input(), (), 48, on_data=False)
    lookups = [Lookup("S", tuple(rng.choices(range(1 << bits), k=1 << bits))) for bits in sizes]
    left, right = _halves(block)
    for _ in range(3):
        left, right = xor(right, _joined(*map(apply, lookups, _halves(xor(left, key))))), left
    cipher = Cipher("wide", "Wide", block, key, _joined(left, right))

    layered, secret, plaintext = to_layers(cipher), rng.randbytes(6), rng.randbytes(12)
    assert {layer.bits for layer in layered.rounds if isinstance(layer, Substitute)} == set(sizes)
    ciphertext = cipher.encrypt(secret, plaintext)
    assert layered.apply(layered.rounds, secret, plaintext) == ciphertext
    assert layered.apply(decryption(layered), secret, ciphertext) == plaintext


def _halves(node):
    half = node.width // 2
    return [apply(Affine(Matrix.selecting(range(at, at + half), node.width)), node) for at in (0, half)]


def _joined(*nodes):
    return apply(Affine(Matrix.identity(sum(node.width for node in nodes))), *nodes)
