import operator
from random import Random

import pytest

from bitslice_gen.errors import DescriptionError
from bitslice_gen.sbox.circuit import verify
from bitslice_gen.sbox.function import MAX_GATES, trace
from bitslice_gen.sboxes import aes
from tests.support.sboxes import AES, CHI, computes


def chi(a, b, c, d, e):
    x = [a, b, c, d, e]
    return [x[i] ^ ~x[(i + 1) % 5] & x[(i + 2) % 5] for i in range(5)]


def on_ints(function, inputs):
    results = (function(*(x >> bit & 1 for bit in range(inputs))) for x in range(1 << inputs))
    return tuple(sum((y & 1) << bit for bit, y in enumerate(result)) for result in results)


def test_a_function_gives_its_table_and_its_own_gates():
    table, circuit = trace(chi)
    assert table == CHI and computes(circuit, CHI)
    assert sorted(gate.op for gate in circuit.gates) == ["and"] * 5 + ["not"] * 5 + ["xor"] * 5


def test_repeated_and_unused_values_cost_nothing():
    def wasteful(a, b, c):
        _ = a | c
        return (a & b) ^ c, b & a, ~~c ^ 0

    assert [gate.op for gate in trace(wasteful)[1].gates] == ["and", "xor"]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_function_gives_what_it_gives_on_ints(seed):
    inputs = 3 + seed % 6

    def program(*bits):
        random, values = Random(seed), [*bits, 0, 1]
        for _ in range(seed):
            op = random.choice([operator.xor, operator.and_, operator.or_, lambda a, _: ~a])
            values.append(op(random.choice(values), random.choice(values)))
        return random.choices(values, k=random.randint(1, 8))

    names = ", ".join(f"x{bit}" for bit in range(inputs))
    table, circuit = trace(eval(f"lambda {names}: program({names})", {"program": program}))
    assert table == on_ints(program, inputs)
    verify(table, circuit)


def endless(a, b, c, d, e, f):
    random, values = Random(0), [a, b, c, d, e, f]
    while True:
        values.append(random.choice(values) & random.choice(values) ^ random.choice(values))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: [x], "3 to 8 input bits, and this function takes 1"),
        (lambda *x: x, "a parameter for each"),
        (lambda a, b, c, d, e, f, g, h, i: [a], "takes 9"),
        (lambda a, b, c: None, "returns None"),
        (lambda a, b, c: a ^ b, "returns one bit"),
        (lambda a, b, c: [], "returns 0 bits"),
        (lambda a, b, c: [a] * 9, "returns 9 bits"),
        (lambda a, b, c: {0: a, 1: b}, "Return a list"),
        (lambda a, b, c: [[a, b], c], "A single bit is needed"),
        (lambda a, b, c: [a & 0xF], "not 15"),
        (lambda a, b, c: [a if b else c], "cannot be tested"),
        (lambda a, b, c: [not a], "cannot be tested"),
        (lambda a, b, c: [a + b * c], "Combine bits with"),
        (lambda a, b, c: a | b << 1, "shifted"),
        (lambda a, b, c: [(0, 1)[a]], "used as an index"),
        (endless, f"More than {MAX_GATES:,} gates"),
    ],
)
def test_a_mistake_is_named(function, message):
    with pytest.raises(DescriptionError, match=message):
        trace(function)


def test_the_tower_field_gives_the_table_of_aes_in_123_gates():
    table, circuit = trace(aes.sbox)
    assert bytes(table[:16]).hex() == "637c777bf26b6fc53001672bfed7ab76" and table[0x53] == 0xED  # FIPS 197
    assert table == AES and computes(circuit, AES)
    assert (len(circuit.gates), circuit.nonlinear_gates) == (123, 36)


def test_the_tower_field_is_right_in_other_bases(monkeypatch):
    monkeypatch.setitem(aes.BASES, 256, (aes.G[7], aes.G[22], aes.G[17]))
    assert trace(aes.sbox)[0] == AES
