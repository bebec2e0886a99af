import pytest

from bitslice_gen.ciphers import lblock
from bitslice_gen.description.load import load
from bitslice_gen.layers import to_layers
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.kernels import kernels
from bitslice_gen.sbox.tables import from_hex
from bitslice_gen.strategies.common.circuits import Circuits
from bitslice_gen.strategies.registers.layout_search import best_placements, least_cost
from bitslice_gen.strategies.registers.styles import GateStyle, LookupStyle
from bitslice_gen.targets.avr.machine import machine_of
from bitslice_gen.targets.avr.parts import find_part


def found(*arguments, **keywords):
    return list(costs(*arguments, **keywords))


def costs(name, blocks, style=GateStyle, given=None):
    layers, machine = to_layers(load(name)), machine_of(find_part("atmega128"))
    circuits = Circuits(given or {}, machine.registers.working, machine.sbox_costs, lambda *_: None)
    return best_placements(layers.rounds, layers.key_masks, style, blocks, machine, circuits)


@pytest.mark.parametrize(("name", "period"), [("rectangle-128", 1), ("present-80", 2), ("gift-64", 4)])
def test_the_layout_changes_from_round_to_round_only_where_that_pays(name, period):
    assert found(name, 1)[0].period == period


def test_two_blocks_of_prince_interleave_so_that_shift_rows_rotates_whole_words():
    layout = found("prince", 2)[0].layouts[1]
    for word in layout.words:
        assert [bit // 64 for bit in word] == [0, 1] * 4
        assert len({bit % 16 for bit in word}) == 1


def test_different_sboxes_share_words_unless_the_user_gave_a_circuit_for_one():
    table = from_hex(lblock.TABLES[0], 4)
    assert found("lblock", 1)[0].words == 12
    assert found("lblock", 1, given={table: kernels(table, Goal("avr", True))[0]})[0].words >= 40


@pytest.mark.parametrize("style", [GateStyle, LookupStyle])
@pytest.mark.parametrize("name", ["gift-64", "twine-80"])
def test_every_layout_holds_each_bit_once(name, style):
    for placement in found(name, 1, style):
        for layout in set(placement.layouts):
            assert sorted(bit for bit in layout.bits if bit is not None) == list(range(layout.width))


@pytest.mark.parametrize("style", [GateStyle, LookupStyle])
@pytest.mark.parametrize("name", ["gift-64", "twine-80"])
def test_no_placement_costs_less_than_its_key_additions_and_lookups(name, style):
    layers = to_layers(load(name))
    assert 0 < least_cost(layers.rounds, layers.key_masks, style, 8) <= min(costs(name, 1, style).values())
