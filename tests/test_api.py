import doctest
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import bitslice_gen
from bitslice_gen import BsgenError, InputError, LimitError, compile, load, measure, search_sbox
from tests.support.builds import MINI

MANUAL = Path(__file__).parent.parent / "docs/api.md"


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def test_the_examples_in_the_manual_run():
    text = MANUAL.read_text().replace("\n```", "\n\n```")
    examples = doctest.DocTestParser().get_doctest(text, {}, MANUAL.name, str(MANUAL), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (failed, tried) == (0, text.count(">>> "))


def test_the_manual_names_everything_public_with_its_parameters():
    text = MANUAL.read_text()
    for name in bitslice_gen.__all__:
        value = getattr(bitslice_gen, name)
        assert f"`{name}`" in text or f"`{name}(" in text
        if value in (compile, load, measure, search_sbox):
            assert all(each in text for each in inspect.signature(value).parameters)


def test_importing_the_package_imports_none_of_its_parts():
    script = "import sys, bitslice_gen; print([name for name in sys.modules if 'bitslice_gen.' in name])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(bitslice_gen, "compile_cipher") and "compile" in dir(bitslice_gen)


def test_an_sbox_may_be_a_name_digits_numbers_or_a_file(tmp_path):
    (tmp_path / "box.txt").write_text("BF32AC916780E5D4")
    numbers = [int(digit, 16) for digit in "BF32AC916780E5D4"]
    for given in (
        "prince",
        "BF32AC916780E5D4",
        numbers,
        bytes(numbers),
        dict(enumerate(numbers)),
        tmp_path / "box.txt",
        {"S": "prince"},
    ):
        assert load(Path(MINI), sbox=given).sboxes == {"S": "BF32AC916780E5D4"}


def test_a_search_keeps_to_its_gates_and_registers():
    report = search_sbox("pride", gates="nand,xor", registers=6, moves=5000, jobs=1).report
    assert {gate[1] for gate in report["gates"]} <= {"nand", "xor"} and report["registers"] <= 6


def test_a_function_on_bits_gives_the_table_and_the_start():
    found = search_sbox(lambda a, b, c: [a, b, a & b ^ a & c ^ c], moves=2000, jobs=1, fresh=True)
    assert (found.table, found.cost) == ("01274167", 3)


def test_a_searched_circuit_goes_into_a_build():
    poor = search_sbox("present", moves=1, fresh=True, jobs=1)
    usual, given = (compile(MINI, ops=["encrypt"], circuits=each).files["mini.S"] for each in ([], [poor]))
    assert f"in {poor.cost} gates" in given and f"in {poor.cost} gates" not in usual


def test_a_weak_sbox_comes_with_a_warning():
    assert "linearity 16" in load(MINI, sbox=range(16)).warnings[0] and not load(MINI).warnings


def test_a_limit_that_nothing_meets_raises_the_package_s_error():
    with pytest.raises(LimitError, match="smallest"):
        compile(MINI, ops=["encrypt"], max_flash=10)


@pytest.mark.parametrize(
    "call",
    [
        lambda: load("prinse"),
        lambda: load(42),
        lambda: load("prince", sbox=7),
        lambda: load("prince", sbox=[0] * 16),
        lambda: load("prince", sbox=set(range(16))),
        lambda: load("prince", sbox={"T": "klein"}),
        lambda: load("prince").encrypt(bytes(15), bytes(8)),
        lambda: load("prince").encrypt("00" * 16, bytes(8)),
        lambda: load("prince").decrypt(bytes(16), bytes(9)),
        lambda: compile("prince", target="arm"),
        lambda: compile("prince", optimize="fast"),
        lambda: compile("prince", ops=[]),
        lambda: compile("prince", key=b""),
        lambda: compile("prince", max_flash=-1),
        lambda: compile("prince", blocks=1.5),
        lambda: compile("prince", export="keil"),
        lambda: compile("prince", circuits=[7]),
        lambda: compile("prince", verify="never"),
        lambda: measure("prince", 3),
        lambda: measure("prince", 2, key=bytes(16)),
        lambda: measure("prince", 2, code="a.S", optimize="size"),
        lambda: search_sbox("prince", cost="area"),
        lambda: search_sbox("prince", seconds=float("nan")),
        lambda: search_sbox("prince", seconds=float("inf")),
        lambda: search_sbox("prince", jobs=0),
        lambda: search_sbox([0] * 15 + [15], inverse=True),
    ],
)
def test_bad_input_raises_an_input_error(call):
    with pytest.raises(InputError) as raised:
        call()
    assert isinstance(raised.value, BsgenError)
