"""Round keys are stored where RAM allows, and made on the fly where it does not."""

import pytest

from bitslice_gen.errors import LimitError
from tests.support.builds import avr_build


@pytest.mark.parametrize(
    ("cipher", "ops", "context"),
    [
        ("present-80", "encrypt", 10),
        ("present-80", "encrypt,decrypt", 20),
        pytest.param("rectangle-128", "ctr,cbc-decrypt", 32, marks=pytest.mark.slow),
        pytest.param("gift-64", "decrypt", 16, marks=pytest.mark.slow),
    ],
)
def test_short_of_ram_the_context_holds_one_key_state_for_each_direction(cipher, ops, context):
    report = avr_build(cipher, ops=ops, max_ram=100).report
    assert report["context"] == context
    assert report["ram"] <= 100


def test_with_room_to_spare_the_round_keys_are_stored():
    assert avr_build("present-80", ops="encrypt", optimize="size").report["context"] == 32 * 8


def test_round_keys_that_repeat_are_stored_once():
    assert avr_build("led-128", ops="encrypt", optimize="size").report["context"] == 16


def test_a_limit_below_every_build_names_the_least_ram():
    with pytest.raises(LimitError, match=r"smallest takes \d\d bytes of RAM, and --max-ram is 12"):
        avr_build("present-80", ops="encrypt", max_ram=12)
