from random import Random

import pytest

from bitslice_gen import Model, SBox, cat, cipher, compile, constant
from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.errors import InputError
from bitslice_gen.layers import to_layers
from bitslice_gen.strategies.protocol import Job
from bitslice_gen.strategies.tiny.plan import plans
from bitslice_gen.strategies.tiny.strategy import Tiny
from bitslice_gen.strategies.tiny.traces import KeyPolicy
from bitslice_gen.targets.avr.assemble import assemble
from bitslice_gen.targets.avr.machine import machine_of
from bitslice_gen.targets.avr.parts import find_part
from tests.support.random_ciphers import random_cipher
from tests.support.words import validated

SIZE_FIRST = 1e6
S = SBox("C56B90AD3EF84712")


def programs(traced, **given):
    options = read_options("small", strategy="tiny", **given)
    tiny = Tiny(Job(to_layers(traced), options, machine_of(find_part(options.mcu)), lambda task, done: None))
    for candidate in tiny.candidates(last_resort=False) + tiny.candidates(last_resort=True):
        yield candidate.plan, candidate.words(), candidate.api, options


def validate_all(traced, **given):
    """Validation raises unless the code is right and constant in time."""
    results = []
    for plan, program, api, options in programs(traced, **given):
        assembly, validation = validated(program, api, traced, options, SIZE_FIRST)
        assert assembly.flash == validation.flash
        assert assembly.stack == max(cost.stack for cost in validation.functions.values())
        counted = sum(assembly.cycles[symbol] for symbol in validation.functions)
        measured = sum(cost.cycles for cost in validation.functions.values())
        assert counted == pytest.approx(measured, rel=0.3 if plan.tracer.policy is KeyPolicy.RERUN else 0.1)
        results.append((plan, validation))
    assert results
    return results


def check_random_cipher(shape, seed, **given):
    traced = random_cipher(shape, seed, **given)
    rng = Random(seed)
    key = rng.randbytes(traced.key.width // 8) if seed % 3 == 2 else None
    ops = ("encrypt,decrypt", "cbc-decrypt", "decrypt,ctr", "cbc-encrypt")[seed % 4]
    validate_all(traced, ops=ops, key=key, blocks=1, mcu=rng.choice(["attiny85", "atmega2560"]))


@pytest.mark.parametrize(("shape", "seed"), [("spn", 1), ("spn", 8), ("feistel", 3), ("feistel", 10)])
def test_every_plan_of_a_short_random_cipher_is_right(shape, seed):
    check_random_cipher(shape, seed, block=32, rounds=4)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["spn", "feistel"])
@pytest.mark.parametrize("seed", [4, 5, 6, 7])
def test_every_plan_of_a_random_cipher_is_right(shape, seed):
    check_random_cipher(shape, seed)


@pytest.mark.slow
def test_a_schedule_that_cannot_run_backward_is_rerun_where_ram_is_short():
    @cipher(block=32, key=32)
    def forgetful(x, key):
        for r in range(4):
            x, key = S(x ^ key).rotl(5), cat(key[:-4], S(key[:4]) ^ key[8:12]) ^ r
        return x ^ key

    traced = forgetful.trace()
    usual = plans(to_layers(traced), read_options("small", strategy="tiny", ops="decrypt"))
    assert {plan.tracer.policy for plan in usual} == {KeyPolicy.STORED}
    contexts = {plan.tracer.policy: plan.context_bytes for plan, _ in validate_all(traced, ops="decrypt")}
    assert contexts == {KeyPolicy.STORED: 20, KeyPolicy.RERUN: 4}


def test_round_keys_may_come_in_any_order():
    @cipher(block=32, key=128)
    def shuffled(x, key):
        for i in (2, 0, 3, 3, 1, 2, 0, 1, 3, 0):
            x = S(x ^ key.split(32)[i])
        return x

    validate_all(shuffled.trace(), ops="decrypt")


@pytest.mark.slow
def test_products_with_constants_that_differ_by_round_are_computed():
    @cipher(block=32, key=32)
    def register(x, key):
        for mask in (5, 3, 7, 6):
            x ^= key
            x = cat(x[:29], x[29:] ^ (x[:3] & x[9:12] & constant(mask, 3)))
        return x

    validate_all(register.trace(), ops="encrypt,decrypt")


@pytest.mark.parametrize("stride", [1, 64, 128])
def test_a_round_constant_ends_the_loop_only_if_it_never_repeats(stride):
    @cipher(block=32, key=32)
    def counted(x, key):
        for r in range(6):
            x = S(x ^ key).rotl(3) ^ (r * stride + 1) % 256
        return x

    validate_all(counted.trace(), ops="encrypt,decrypt")


def test_size_and_cycles_do_not_depend_on_a_built_in_key():
    def figures(key):
        built = programs(load("present-80"), key=key)
        assemblies = (assemble(program, find_part("attiny45"), SIZE_FIRST) for _, program, *_ in built)
        return [(assembly.flash, assembly.cycles) for assembly in assemblies]

    assert figures(bytes(10)) == figures(Random(0).randbytes(10))


def test_a_cipher_with_too_many_terms_is_refused_with_the_reason():
    @cipher(block=128, key=128)
    def dense(x, key):
        for _ in range(40):
            x = S(x ^ key)
            for turn in (1, 4, 16):
                x = x ^ x.rotl(turn) ^ x.rotl(2 * turn)
        return x

    with pytest.raises(InputError, match="one bit at a time"):
        compile(Model(dense.trace()), strategy="tiny", ops=["encrypt"])


@pytest.mark.slow
def test_present_fits_640_bytes_both_ways_and_is_no_slower_than_the_smallest_published():
    results = validate_all(load("present-80"), ops="encrypt,decrypt")
    assert {plan.context_bytes for plan, _ in results} == {10, 256}
    for _, validation in results:
        assert validation.flash <= 640
        assert sum(validation.functions[f"small_{name}"].cycles for name in ("init", "encrypt")) <= 190_045
