import pytest

from bitslice_gen import InputError, SBox, cat, cipher, layer
from bitslice_gen.description.load import load
from bitslice_gen.layers import to_layers
from bitslice_gen.layers.invert import decryption

S, LOSSY = SBox("C56B90AD3EF84712"), SBox("C56B90AD3EF84711", "Lossy")
KEY, BLOCK = bytes.fromhex("0f1e2d3c"), bytes.fromhex("01234567")


def three_rounds(step):
    @cipher(block=32, key=32)
    def toy(x, key):
        for r in range(3):
            x = step(x ^ key.rotl(r))
        return x

    return toy.trace()


@pytest.mark.parametrize(
    ("step", "culprit"),
    [
        (lambda x: layer("Fold")(lambda y: y ^ y.rotl(16))(S(x)), "the layer Fold in round 1"),
        (LOSSY, "the S-box C56B90AD3EF84711 in round 1"),
        (lambda x: S(x) << 1, "a linear step in round 1"),
        (lambda x: S(x) ^ x, "a linear step"),
    ],
)
def test_a_step_without_an_inverse_is_named_only_when_decryption_is_asked_for(step, culprit):
    described = three_rounds(step)
    layered = to_layers(described)
    assert layered.apply(layered.rounds, KEY, BLOCK) == described.encrypt(KEY, BLOCK)
    with pytest.raises(InputError, match=f"Cannot decrypt: {culprit}.* --ops encrypt,cbc-encrypt,ctr"):
        decryption(layered)


def test_a_feistel_network_decrypts_although_its_function_has_no_inverse():
    described = three_rounds(lambda x: cat(x[:16], x[16:] ^ LOSSY(x[:16]) << 1))
    layered = to_layers(described)
    assert layered.apply(decryption(layered), KEY, described.encrypt(KEY, BLOCK)) == BLOCK


@pytest.mark.parametrize(
    "step",
    [
        lambda x, key: x ^ (x << 16 & key),
        lambda x, key: cat(x[:16], x[16:] ^ S(cat(x[:8], key[:8]))),
    ],
    ids=["AND", "S-box"],
)
def test_a_feistel_step_decrypts_although_some_of_its_gates_see_only_the_key(step):
    described = cipher(block=32, key=32)(lambda x, key: step(S(step(x, key)), key.rotl(5))).trace()
    layered = to_layers(described)
    assert layered.apply(decryption(layered), KEY, described.encrypt(KEY, BLOCK)) == BLOCK


def test_an_undone_layer_is_titled_inverse_unless_it_is_its_own():
    titles = {getattr(each, "title", "") for each in decryption(to_layers(load("led-64")))}
    assert {"Inverse S-box", "Inverse ShiftRows", "Inverse MixColumnsSerial"} <= titles
    titles = {getattr(each, "title", "") for each in decryption(to_layers(load("prince")))}
    assert "MixColumns" in titles and "Inverse MixColumns" not in titles
