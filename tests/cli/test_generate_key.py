"""A key that is built in shows in the operands and tables, and nowhere else."""

import re

import pytest

from tests.support.avr import check_validates
from tests.support.builds import command
from tests.support.outputs import TINY, build_of, files_in

KEY = "9d3c61f0a75be842"


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def generate(tmp_path):
    def files(key, *flags):
        outcome = command(TINY, "--ops", "decrypt,ctr", "--key", key, "-o", "out", *flags)
        assert outcome.status == 0, outcome.err
        return files_in(tmp_path / "out") | {"printed": outcome.out + outcome.err}

    return files


def without_values(files):
    """Blanks the operands and table entries, and the ciphertext of the header's vector. Comments stay."""
    source = re.sub(
        r"(?m)^\s+[.a-z][^/\n]*", lambda line: re.sub(r"\b(0x\w+|\d+)\b", "#", line[0]), files["tiny.S"]
    )
    return files | {"tiny.S": source, "tiny.h": re.sub(r"ciphertext +\w+\n", "", files["tiny.h"])}


@pytest.mark.parametrize("goal", ["speed", "size"])
def test_the_key_changes_no_size_no_cycle_no_comment_and_no_report(goal, generate, tmp_path):
    builds = {key: generate(key, "--optimize", goal) for key in (KEY, "00" * 8, "ff" * 8)}
    assert len({files["tiny.S"] for files in builds.values()}) == len(builds)
    for key, files in builds.items():
        assert without_values(files) == without_values(builds[KEY])
        check_validates(build_of(files, TINY, bytes.fromhex(key)))
    assert KEY[:8] not in "".join(builds[KEY].values()).lower()
    assert [path.name for path in tmp_path.iterdir()] == ["out"], "something was cached"


def test_there_is_no_context_and_no_init(generate):
    files = generate(KEY)
    assert not re.search("_ctx|_init", files["tiny.h"] + files["tiny.S"] + files["tiny.json"])
    assert "void tiny_ctr(uint8_t *counter, uint8_t *data, size_t bytes);" in files["tiny.h"]


def test_a_key_may_come_from_a_file_as_a_c_initialiser_saved_on_windows(generate, tmp_path):
    text = ", ".join(f"0x{byte:02X}" for byte in bytes.fromhex(KEY)) + "\r\n"
    (tmp_path / "key.txt").write_text(text, encoding="utf-16")
    assert generate("@key.txt") == generate(KEY)


@pytest.mark.parametrize("key", [KEY[:-1], KEY + "00", KEY[:-1] + "g", f"{KEY[:9]} {KEY[9:]}"])
def test_a_refused_key_is_not_repeated(key):
    outcome = command(TINY, "--key", key)
    assert outcome.status == 2 and "key" in outcome.err and KEY[:8] not in outcome.err + outcome.out


@pytest.mark.parametrize("words", [[TINY], ["encrypt", TINY, "00000000"]])
def test_a_key_with_a_space_and_no_quotes_is_not_repeated(words):
    outcome = command(*words, "--key", KEY[:8], KEY[8:])
    assert outcome.status == 2 and "in quotes" in outcome.err and KEY[8:] not in outcome.err
