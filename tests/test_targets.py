import pytest

from bitslice_gen import compile
from tests.support.outputs import committed_folder, files_in, report_of
from tests.support.targets import TARGETS, measure_target, pinned

QUICK = [each for each in TARGETS if each.cipher == "prince" and each.max_ram]
CASES = [pytest.param(each, marks=[] if each in QUICK else [pytest.mark.slow]) for each in TARGETS]


@pytest.mark.parametrize("target", CASES, ids=str)
def test_simavr_measures_the_pinned_figures_and_they_meet_the_target(target):
    measured = measure_target(target)
    assert (measured.cycles > target.max_cycles) == target.missed
    assert target.max_flash is None or measured.flash <= target.max_flash
    assert measured == pinned().get(str(target)), "the figures moved: if that is meant, run `make generated`"


def test_the_default_prince_is_small_and_quick():
    report = report_of(files_in(committed_folder("prince")))
    assert report["flash"] <= 2800 and report["ram"] <= 220
    assert sum(each["cycles"] for each in report["functions"].values() if each["blocks"]) <= 83000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cipher", "key_bytes"), [("led-128", 16), ("present-80", 10), ("rectangle-128", 16)]
)
def test_the_default_ctr_under_a_built_in_key_is_small(cipher, key_bytes):
    assert compile(cipher, ops=["ctr"], key=bytes(range(key_bytes))).report["flash"] <= 3000


def test_every_target_is_pinned_and_nothing_else():
    assert list(pinned()) == list(map(str, TARGETS))
