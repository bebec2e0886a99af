import pytest

from bitslice_gen.contract.options import Options
from bitslice_gen.errors import InputError


@pytest.mark.parametrize(("target", "strategy"), [("avr", "bitslice"), ("c", "bitslice"), ("x86", "auto")])
def test_each_target_has_its_default_strategy(target, strategy):
    assert Options("x", target).strategy == strategy


@pytest.mark.parametrize(("target", "strategy"), [("avr", "vperm"), ("c", "table"), ("x86", "bulk")])
def test_a_strategy_of_another_target_is_refused(target, strategy):
    with pytest.raises(InputError, match=f"{target} has no strategy '{strategy}'. Choose from"):
        Options("x", target, strategy)


@pytest.mark.parametrize(
    "given", [{"mcu": "attiny85"}, {"blocks": 2}, {"max_flash": 0}, {"max_ram": 64}, {"require_simavr": True}]
)
def test_avr_options_are_refused_for_other_targets(given):
    with pytest.raises(InputError, match="is for --target avr, not c"):
        Options("x", "c", **given)
