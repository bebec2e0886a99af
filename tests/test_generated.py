import re

import pytest

from bitslice_gen.description.load import built_in
from tests.support.builds import command
from tests.support.outputs import ROOT, committed, committed_folder, files_in

CASES = [pytest.param(name, marks=[pytest.mark.slow] * (name != "prince")) for name in built_in()]


@pytest.mark.parametrize("cipher", CASES)
def test_the_committed_files_are_what_the_command_writes(cipher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = command(cipher, "--target", "avr")
    assert outcome.status == 0, outcome.err
    folder = committed_folder(cipher)
    written, kept = files_in(tmp_path / folder.relative_to(ROOT)), files_in(folder)
    stale = [name for name in written | kept if written.get(name) != kept.get(name)]
    assert not stale, "run `make generated`"
    assert cipher != "prince" or outcome.out in (ROOT / "README.md").read_text(encoding="utf-8")


def test_each_built_in_cipher_has_a_folder_and_there_is_no_other():
    assert set((ROOT / "generated").iterdir()) == set(map(committed_folder, built_in()))


def test_a_reader_finds_each_layer_by_its_title_with_its_cost_and_the_layouts():
    source = committed("prince").source
    for title in ("S-box", "Inverse S-box", "ShiftRows", "MixColumns"):
        assert re.search(rf"/\* .*{title}.*: \d+ cycles.* \d+ bytes", source), title
    assert "Layout A" in source
