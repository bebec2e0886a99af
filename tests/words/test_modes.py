"""Every form of a mode is right for every length, and the smaller forms are the slower ones."""

import pytest

from bitslice_gen import cipher
from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.driver.options import read_options
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Not, Program
from bitslice_gen.words.modes import Mode, write_function
from tests.support.words import validated

SIZE = 4


@cipher(block=32, key=32)
def complement(x, key):
    return x ^ key ^ 0xFFFFFFFF


def built(mode):
    """Under a key of zeros."""
    options = read_options("complement", ops=[mode.operation], key=bytes(SIZE))
    api = Api(options.name, SIZE, SIZE, (mode.operation,), None)
    out = Builder(api.symbol(mode.operation), 8, 1)

    def kernel(state, _):
        state = out.copies(state)
        out.emit(*map(Not, state))
        return state

    program = Program((out.routine(write_function(out, mode, kernel)),))
    assembly, _ = validated(program, api, complement.trace(), options, 1)
    return assembly.cycles[out.name], assembly.flash


@pytest.mark.parametrize(
    ("operation", "blocks", "forms"),
    [(Operation.CTR, 1, 6), (Operation.CTR, 2, 8), (Operation.CBC_DECRYPT, 2, 3)],
)
def test_every_form_is_right_and_loops_trade_cycles_for_flash(operation, blocks, forms):
    (cycles, flash), *looped = map(built, Mode(operation, 4, blocks, SIZE, None).forms)
    assert len(looped) == forms - 1
    assert min(looped)[0] > cycles
    assert min(size for _, size in looped) < flash
