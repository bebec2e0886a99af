"""A temporary folder without room gives a message, whichever step meets it and whoever writes."""

import resource
import tempfile
from contextlib import contextmanager

import pytest
from pysat.examples.genhard import PHP

from bitslice_gen.errors import BsgenError
from bitslice_gen.sbox.proof.solver import solve
from bitslice_gen.support.files import scratch_folder
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.avr.simulator.toolchain import runner, why_no_simavr
from tests.support.builds import MINI, command
from tests.support.outputs import committed_folder

MESSAGE = "Cannot use the temporary folder: .*Set TMPDIR"
QUICK = (MINI, "--ops", "encrypt", "--optimize", "size")


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "arguments",
    [
        (*QUICK, "--target", "c"),
        QUICK,
        ("bench", MINI, "--scenario", "2", "--optimize", "size"),
        ("bench", "prince", "--code", committed_folder("prince") / "prince.S"),
    ],
    ids=["c", "avr", "bench", "own code"],
)
def test_a_command_names_the_folder_and_writes_nothing(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with files_of_at_most(500):
        outcome = command(*arguments)
    assert outcome.status == 1 and "Cannot use the temporary folder" in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_tool_that_runs_out_of_room_is_not_taken_for_a_fault_in_the_code():
    with pytest.raises(BsgenError, match=MESSAGE), scratch_folder() as folder, files_of_at_most(500):
        (folder / "small.c").write_text("char large[9999] = {1};")
        run_tool("cc", "-c", "small.c", folder=folder)


def test_no_room_for_the_simulator_is_not_taken_for_its_absence():
    runner.cache_clear()
    with pytest.raises(BsgenError, match=MESSAGE), files_of_at_most(8000):
        why_no_simavr()


def test_a_proof_that_was_cut_short_is_not_handed_on():
    class Pigeons:
        clauses = PHP(6).clauses

    with pytest.raises(BsgenError, match=MESSAGE), files_of_at_most(500):
        list(solve(Pigeons(), pytest.fail, 0))
