import pytest

from bitslice_gen.sbox import cache
from bitslice_gen.sbox.goal import Goal
from bitslice_gen.sbox.optimise import Request, optimise
from bitslice_gen.sbox.search import Budget
from tests.support.sboxes import PRESENT, random_permutation

GATES = Goal()
TABLE = random_permutation(5)
SMALL = random_permutation(1, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "bsgen"


def run(table=TABLE, goal=GATES, moves=None, warn=pytest.fail, **options):
    return optimise(Request(table, goal, Budget(moves=moves), **options), warn, lambda *_: True)


def test_a_goal_that_was_searched_is_answered_without_a_move():
    first = run(moves=50_000)
    assert run() == first
    assert run().moves == run(PRESENT).moves == 0


def test_a_result_serves_other_goals_and_a_worse_one_never_replaces_it():
    kernel = run(goal=Goal("avr"), moves=50_000)
    run(goal=Goal("avr"), moves=1, fresh=True)
    assert run(goal=Goal("avr")) == kernel
    assert run(moves=0).cost == len(kernel.circuit.gates)


def test_fresh_ignores_the_cache_and_the_catalogue():
    stored = run(moves=50_000)
    assert run(moves=0, fresh=True).cost > stored.cost
    assert run(PRESENT, moves=0, fresh=True).cost > 14


def test_a_proved_bound_is_kept_for_its_own_goal_only():
    proved = run(SMALL, prove=True)
    assert proved.proved_optimal and run(SMALL).proved_optimal
    assert not run(SMALL, moves=0, fresh=True).proved_optimal
    assert run(SMALL, Goal(free_nots=True), moves=0).lower_bound == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: b"\xff\x00" * 9,
        lambda content: content.replace(b"xor", b"and").replace(b'bound": ', b'bound": 1'),
    ],
)
def test_a_damaged_file_is_set_aside_with_one_warning(folder, damage):
    run(SMALL, prove=True)
    files, warnings = list(folder.rglob("*.json")), []
    for path in files:
        path.write_bytes(damage(path.read_bytes()))
    assert run(SMALL, moves=0, warn=warnings.append).lower_bound < 5
    assert len(warnings) == len(files) == len(list(folder.rglob("*.damaged"))) == 2
    run(SMALL, moves=0)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(folder):
    folder.write_text("in the way")
    warnings = []
    assert run(moves=1000, warn=warnings.append).cost
    assert ["not cached" in warning for warning in warnings] == [True]
