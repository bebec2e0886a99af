"""The properties agree with their definitions, and with the figures in the ciphers' specifications."""

import random

import pytest

from bitslice_gen.sbox.properties import Properties, ddt, lat, properties, weaknesses
from tests.support.sboxes import AES


def nibbles(digits):
    return tuple(int(digit, 16) for digit in digits)


PRESENT = nibbles("C56B90AD3EF84712")
ASCON = tuple(bytes.fromhex("040b1f141a1509021b0508121d03061c1e13070e000d1118100c0119160a0f17"))
DES_S5_ROWS = ["2C417AB6853FD0E9", "EB2C47D150FA3986", "421BAD78F9C5630E", "B8C71E2D6F09A453"]
DES_S5 = tuple(int(DES_S5_ROWS[x >> 4 & 2 | x & 1][x >> 1 & 15], 16) for x in range(64))


def test_present_meets_its_design_criteria():
    assert properties(PRESENT) == Properties(differential_uniformity=4, linearity=8, degree=3, fixed_points=0)
    assert not any(ddt(PRESENT)[1 << i][1 << j] for i in range(4) for j in range(4))


def test_ascon_is_quadratic_with_probability_and_bias_one_quarter():
    assert properties(ASCON) == Properties(differential_uniformity=8, linearity=16, degree=2, fixed_points=0)


def test_des_s5_has_matsuis_approximation():
    assert lat(DES_S5)[16][15] == 12 - 32
    assert (len(ddt(DES_S5)), len(ddt(DES_S5)[0])) == (64, 16)
    assert (properties(DES_S5).linearity, properties(DES_S5).degree) == (40, 5)


def test_aes_has_the_properties_of_inversion():
    assert properties(AES) == Properties(differential_uniformity=4, linearity=32, degree=7, fixed_points=0)


def test_the_identity_and_a_constant_are_as_weak_as_can_be():
    assert properties(tuple(range(8))) == Properties(8, 8, 1, 8)
    assert properties((0,) * 8) == Properties(8, 8, 0, 1)


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 3), (4, 2), (5, 5), (6, 4)])
def test_the_lat_counts_agreeing_parities(inputs, outputs):
    rng = random.Random(inputs)
    table = tuple(rng.randrange(1 << outputs) for _ in range(1 << inputs))
    for a, row in enumerate(lat(table)):
        for b, bias in enumerate(row):
            agree = sum((a & x).bit_count() % 2 == (b & y).bit_count() % 2 for x, y in enumerate(table))
            assert bias == agree - len(table) // 2


def test_weaknesses_name_each_property_that_got_worse():
    assert weaknesses(tuple(range(16)), PRESENT) == [
        "differential uniformity 16 instead of 4",
        "linearity 16 instead of 8",
        "algebraic degree 1 instead of 3",
        "16 fixed points instead of 0",
    ]


def test_an_equal_or_stronger_table_has_no_weakness():
    assert weaknesses(nibbles("BF32AC916780E5D4"), PRESENT) == []
    assert weaknesses(PRESENT, tuple(range(16))) == []
