from dataclasses import replace

from bitslice_gen.linear import synthesise
from bitslice_gen.linear.network import MaskedRotate
from bitslice_gen.targets.avr.idioms import costs
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Apply, Program
from bitslice_gen.words.polish import polished
from tests.support import linear_maps as maps

COSTS = costs(PARTS["atmega128"])


def wasteful(amount):
    """A rotation that turns a word round and back before it starts."""
    network = synthesise(maps.rotation(8, amount), COSTS, False)
    detour = (MaskedRotate(0, 4, 0xFF),) * 2
    return replace(network, operations=detour + network.operations, cost=network.cost + 2)


def test_only_a_network_that_runs_more_than_once_for_each_block_is_searched_again():
    out, once, often = Builder("f", lanes=8, times=16), wasteful(1), wasteful(2)
    state = tuple(out.words(1))
    out.emit(*(Apply((state,), network, (state,)) for network in (once, often, often)))
    (routine,) = polished(Program((out.subroutine(state, state),)), COSTS, blocks=16).routines
    first, *rest = (op.circuit for op in routine.ops)
    assert first == once
    assert [(each.map, each.cost) for each in rest] == [(often.map, often.cost - 2)] * 2
