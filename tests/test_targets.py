import pytest

from tests.support.targets import TARGETS, measure_target, pinned

CASES = [pytest.param(each, marks=[pytest.mark.slow] * (each.cipher != "prince")) for each in TARGETS]


@pytest.mark.parametrize("target", CASES, ids=str)
def test_simavr_measures_the_pinned_figures_and_they_meet_the_target(target):
    measured = measure_target(target)
    assert measured.cycles <= target.max_cycles
    assert target.max_flash is None or measured.flash <= target.max_flash
    assert measured == pinned().get(str(target)), "the figures moved: if that is meant, run `make generated`"


def test_every_target_is_pinned_and_nothing_else():
    assert list(pinned()) == list(map(str, TARGETS))
