"""The interpreter passes what simavr and C compilers pass, and finds a fault in any routine."""

from dataclasses import replace
from itertools import chain

import pytest

from bitslice_gen.description.load import load
from bitslice_gen.driver import pipeline
from bitslice_gen.driver.options import read_options
from bitslice_gen.errors import CheckError
from bitslice_gen.layers import to_layers
from bitslice_gen.strategies.host.check import check_host
from bitslice_gen.strategies.protocol import Candidate
from bitslice_gen.words.check import check_words
from bitslice_gen.words.ir import Apply, Not, Store
from tests.support.builds import MINI, avr_build
from tests.support.c import emitted, odd


def spoiled(program, routine):
    """That routine inverts the first word that it stores, or computes with a circuit."""

    def spoil(op):
        if isinstance(op, Store):
            return [Not(op.source), op]
        return [op, Not(op.results[0][0])] if isinstance(op, Apply) else [op]

    number, at, ops = next(
        (number, at, spoil(op))
        for number, block in enumerate(routine.blocks)
        for at, op in enumerate(block.ops)
        if isinstance(op, Store | Apply)
    )
    blocks, old = list(routine.blocks), routine.blocks[number].ops
    blocks[number] = replace(blocks[number], ops=(*old[:at], *ops, *old[at + 1 :]))
    changed = replace(routine, blocks=tuple(blocks))
    return replace(program, routines=tuple(changed if each is routine else each for each in program.routines))


def each_spoiled(program):
    for routine in program.routines:
        if any(isinstance(op, Store | Apply) for op in chain(*(block.ops for block in routine.blocks))):
            yield spoiled(program, routine)


@pytest.mark.parametrize("strategy", ["bitslice", "table", "bulk", "tiny"])
def test_all_functions_of_a_validated_build_pass(strategy):
    build, layers = avr_build(strategy=strategy), to_layers(load(MINI))
    program = build.compiled.assembly.program
    check_words(program, 8, build.api, layers, None)
    (init,) = (each for each in program.routines if each.name == build.api.init_symbol)
    idle = tuple(replace(each, blocks=()) if each is init else each for each in program.routines)
    with pytest.raises(CheckError, match="word program"):
        check_words(replace(program, routines=idle), 8, build.api, layers, None)


def test_a_build_that_fails_validation_says_when_the_word_program_was_wrong_already(monkeypatch):
    right = Candidate.words
    monkeypatch.setattr(Candidate, "words", lambda *given, **how: next(each_spoiled(right(*given, **how))))
    with pytest.raises(CheckError, match="word program of mini_encrypt differs"):
        pipeline.compile_cipher(load(MINI), read_options("mini", ops="encrypt"))


@pytest.mark.parametrize(("target", "strategy"), [("c", "bitslice"), ("x86", "auto"), ("x86", "table")])
def test_a_fault_in_any_routine_of_a_host_program_is_found(target, strategy):
    code = emitted(odd("narrow"), target, strategy).selection
    plan, words, slices = code.plan, code.words, code.words.slices
    check_host(plan, words)
    wrong = [
        replace(words, **{kind: each})
        for kind in ("limbs", "nibbles")
        for each in each_spoiled(getattr(words, kind))
    ]
    for kind in ("circuits", "one_key", "many_keys", *["ternary"] * (target == "x86")) if slices else ():
        wrong += (
            replace(words, slices=replace(slices, **{kind: each}))
            for each in each_spoiled(getattr(slices, kind))
        )
    assert len(wrong) > 5
    for each in wrong:
        with pytest.raises(CheckError, match="word program"):
            check_host(plan, each)
