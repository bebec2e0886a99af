"""What the searches of release 0.1.0 wrote, which is kept in stored/, still opens whole."""

import json
import shutil
from pathlib import Path

import pytest

from bitslice_gen import search_sbox
from bitslice_gen.sbox import catalogue
from bitslice_gen.sbox.printing.document import from_json
from tests.support.sboxes import PRIDE, computes
from tests.support.survey import Desk, counts

STORED = Path(__file__).parent / "stored"
# What `bsgen sbox` printed while it filled the cache.
CIRCUITS = ["circuit-avr.json", "circuit-gates.json"]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    shutil.copytree(STORED / "cache", tmp_path / "cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    desk = Desk(tmp_path)
    desk.write(["a,3E8D0B6C5A9F1724", "b,05326174"])
    return desk


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_circuit_opens(name):
    text = (STORED / name).read_text()
    table, solution = from_json(text)
    assert "".join(f"{y:X}" for y in table) == json.loads(text)["table"] and computes(solution, table)


def test_an_entry_of_the_catalogue_opens():
    (entry,) = catalogue.entries(STORED / "sboxes").values()
    assert [computes(solution, PRIDE) for solution in entry.solutions()] == [True] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CIRCUITS)
def test_the_cache_gives_the_same_circuit_and_bound(desk, name):
    printed = json.loads((STORED / name).read_text())
    cost, free_nots = printed["goal"]["cost"], printed["goal"]["free_nots"]
    report = search_sbox(printed["table"], cost=cost, free_nots=free_nots, moves=0).report
    assert {key: report[key] for key in printed} == printed


@pytest.mark.parametrize(
    "options", ["--moves 300", "--time 0.05 --cost avr-pair --free-nots --in-place --registers 6 --seed 7"]
)
def test_a_checkpoint_resumes(desk, options):
    assert counts(desk.run(*options.split())[1]) == (0, 2)


def test_a_fresh_survey_finds_its_checkpoint(desk):
    before = desk.checkpoints
    desk.run("--moves", 300, "--gates", "nand=3,xor=8", "--fresh")
    assert desk.checkpoints == before
