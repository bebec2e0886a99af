import json
import shlex

import pytest

import bitslice_gen
from tests.support.builds import MINI, MINI_KEY, command
from tests.support.outputs import committed, files_in


@pytest.mark.parametrize(
    "flags",
    [
        ["--mcu", "attiny85", "--strategy", "tiny", "--max-flash", 2000, "--max-ram", 99, "--blocks", 3],
        ["--target", "c"],
    ],
)
def test_the_recorded_command_makes_the_same_files_and_holds_no_key_or_path(flags, tmp_path):
    given = ["--ops", "ctr", "--name", "own", "--sbox", "65CA1E79B03D8F42", *flags]
    assert command(MINI, *given, "--key", MINI_KEY.hex(), "-o", tmp_path / "first").status == 0
    first = files_in(tmp_path / "first")
    report = json.loads(first["own.json"])
    assert report["version"] == bitslice_gen.__version__
    assert f"bsgen {report['version']}: {report['command']}" in first.get("own.S", first.get("own.c"))
    assert not any(MINI_KEY.hex() in text.lower() or "mini.py" in text for text in first.values())

    stand_ins = {"DESCRIPTION.py:mini": f"{MINI}:mini", "@KEY_FILE": MINI_KEY.hex()}
    _, *words = (stand_ins.get(word, word) for word in shlex.split(report["command"]))
    assert command(*words, "-o", tmp_path / "again").status == 0
    assert files_in(tmp_path / "again") == first


def test_a_built_in_cipher_is_recorded_by_its_name():
    assert ": bsgen gift-64 --name gift64 --target avr --mcu atmega128 " in committed("gift-64").source


def test_the_header_warns_of_progmem_and_of_split_messages():
    header = committed("gift-64").header
    assert "PROGMEM" in header and "only at block boundaries" in header
