"""The trace of `_init`, before any of it is rolled or written."""

from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.layers import to_layers
from bitslice_gen.strategies.common.context import Context, Slot
from bitslice_gen.strategies.common.layout import natural
from bitslice_gen.strategies.protocol import Job
from bitslice_gen.strategies.registers.schedule import place_schedule
from bitslice_gen.strategies.registers.steps import Chain, WriteKey
from bitslice_gen.targets.registry import target_for

WORDS = natural(64, 1, 8).words


def filling(name, keys_and_constants):
    options = read_options("filled")
    job = Job(to_layers(load(name)), options, target_for(options).machine, lambda *_: None)
    slots = [Slot(key, WORDS, (constant,) * len(WORDS)) for key, constant in keys_and_constants]
    context, _ = Context().serving(slots, share=False)
    trace, _ = place_schedule(job.cipher, job.machine, job.circuits).filling(context)
    return list(zip(trace.steps, trace.values))


def stores(events):
    return [(step, values) for step, values in events if isinstance(step, WriteKey)]


def test_every_update_of_the_key_state_is_the_same_one_step():
    chains = [step for step, _ in filling("present-80", [(31, 0)]) if isinstance(step, Chain)]
    assert chains == chains[:1] * 31
    assert [link.title for link in chains[0].links] == ["Update key state", "S-box", "Update key state"]


def test_a_store_with_an_odd_mask_is_another_step_than_the_usual_ones():
    first, *usual = stores(filling("present-80", [(0, 0x0F), *((key, 0xFF) for key in range(1, 32))]))
    assert {step for step, _ in usual} == {usual[0][0]} != {first[0]}


def test_stores_whose_constants_change_with_the_round_are_one_step():
    assert len({step for step, _ in stores(filling("present-80", [(key, key) for key in range(32)]))}) == 1


def test_keys_that_are_derived_afresh_are_stored_without_a_seek():
    seeks = [values[-2:] for _, values in stores(filling("prince", [(1, 0), (0, 1), (0, 2), (2, 0)]))]
    assert seeks == [(0, 0), (0, 0), (0, 0), (None, None)]
