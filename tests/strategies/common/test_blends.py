from random import Random

import pytest

from bitslice_gen import SBox, cat, cipher, compile
from bitslice_gen.ciphers.lblock import TABLES
from bitslice_gen.sbox.tables import from_hex
from bitslice_gen.strategies.common.blends import blend
from bitslice_gen.support.gf2 import select_bits
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.interpreter import Interpreter
from bitslice_gen.words.ir import Program

LBLOCK = tuple(from_hex(table, 4) for table in TABLES[:8])


@pytest.mark.parametrize("seed", range(12))
def test_each_lane_goes_through_its_own_table(seed):
    rng = Random(seed)
    outputs = rng.choice((16, 16, 4))  # With 4, two outputs are always zero.
    offered = [tuple(rng.choices(range(outputs), k=16)) for _ in range(rng.randint(1, 8))]
    tables = (offered[0], *rng.choices([*offered, None], k=7))
    out = Builder("blend", 8, 1)
    inputs = out.words(4)
    results = blend(tables).write(out, inputs)
    machine = Interpreter(8, Program((out.routine(inputs, results),)))

    for start in range(16):
        nibbles = [(start + 3 * lane) % 16 for lane in range(8)]
        packed = sum(nibble << 4 * lane for lane, nibble in enumerate(nibbles))
        words = machine.call("blend", *(select_bits(packed, range(bit, 32, 4)) for bit in range(4)))
        for lane, table in enumerate(tables):
            got = select_bits(int.from_bytes(words, "little"), range(lane, 32, 8))
            assert not table or got == table[nibbles[lane]]


def test_related_tables_need_fewer_terms_than_monomials():
    assert (len(blend(LBLOCK).terms), blend(LBLOCK).cost) == (9, 107)


def with_tables(numbers):
    boxes = [SBox(LBLOCK[number], name=f"s{number}") for number in numbers]

    def substitute(x):
        return cat(*(box(nibble) for box, nibble in zip(boxes, x.split(4))))

    @cipher(block=4 * len(boxes), key=4 * len(boxes))
    def several(x, key):
        for _ in range(3):
            x, key = substitute(x ^ key).rotl(4), substitute(key)
        return x

    return several


def sbox_notes(build):
    source = build.files["several.S"]
    return [part.count("different ones") for part in source.split("/* ======== several_init ")]


def test_many_tables_are_blended_in_the_rounds_and_in_the_key_schedule():
    rounds, schedule = sbox_notes(compile(with_tables(range(8)), ops=["encrypt"], optimize="speed"))
    assert rounds > 0 and schedule > 0


def test_tables_that_each_fill_their_words_keep_their_own_circuits():
    assert sbox_notes(compile(with_tables([0, 1] * 8), ops=["encrypt"], optimize="speed")) == [0, 0]
