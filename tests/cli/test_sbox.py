import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from bitslice_gen.cli.sbox import sbox
from bitslice_gen.errors import InputError
from bitslice_gen.sbox.tables import inverse, to_hex
from bitslice_gen.sboxes import aes
from tests.support.sboxes import AES, ASCON, CHI, DES_S1, PRESENT, json_computes, random_permutation

BIN = Path(sys.executable).parent
NEW = random_permutation(21)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def start(arguments, stderr=subprocess.PIPE):
    command = [BIN / "bsgen", "sbox", *arguments.split()]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True)


def output(arguments, stdin=""):
    process = start(arguments)
    text, errors = process.communicate(stdin)
    assert process.returncode == 0, errors
    return text


def document(arguments, stdin=""):
    return json.loads(output(f"{arguments} --json", stdin))


def test_the_report_shows_the_table_its_properties_and_the_circuit():
    text = output("C56B90AD3EF84712 --ddt --lat")
    assert "C56B90AD3EF84712 (present)" in text
    assert "differential uniformity 4, linearity 8, degree 3, fixed points 0" in text
    assert "14 gates, the lower bound is" in text and "optimal" not in text
    assert "  1   .   .   .   4   .   .   .   4   .   4   .   .   .   4   .   .\n" in text and "LAT" in text


def test_json_has_the_fixed_keys_and_obeys_every_rule():
    found = document("present --inverse --cost avr-pair --free-nots --in-place --registers 5 --moves 1000")
    assert found["table"] == "5EF8C12DB463079A" and json_computes(found, inverse(PRESENT))
    assert found["avr"]["inputs"] == found["avr"]["outputs"] == [[2, 3], [4, 5], [6, 7], [8, 9]]
    assert found["lower_bound"] < len(found["avr"]["code"]) and found["proved_optimal"] is False
    assert not any("r12" in line for line in found["avr"]["code"])


@pytest.mark.parametrize(
    "table", [ASCON, CHI, DES_S1, (0, 0, 0, 1, 0, 1, 1, 1)], ids=["ascon", "chi", "des", "majority"]
)
def test_wider_narrower_and_lossy_tables_are_searched(table):
    found = document("- --fresh --moves 20000", stdin=str(list(table)))
    assert found["table"] == to_hex(table) and json_computes(found, table)


def test_a_start_gives_the_table_and_a_circuit_to_improve():
    Path("chi.py").write_text(
        "def chi(a, b, c, d, e):\n    x = [a, b, c, d, e]\n    print('no result')\n"
        "    return [x[i] ^ x[i - 3] ^ x[i - 4] & x[i - 3] for i in range(5)]\n"
    )
    found = document("keccak-chi --start chi.py:chi --gates and,xor,not,andn --fresh --moves 5000")
    assert json_computes(found, CHI) and found["cost"] == 10


def test_aes_starts_below_125_gates_from_its_tower_of_fields():
    found = document(f"--start {aes.__file__} --gates and,or,xor,xnor,not --fresh --moves 2000 --jobs 1")
    assert json_computes(found, AES) and found["cost"] < 123


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("def sbox(a, b, c):\n    t = a + b\n    return [t]", "", "box.py:2: A bit of an S-box cannot"),
        ("def sbox(a, b, c):\n    return [a, d]", "", "box.py:2: NameError: name 'd'"),
        ("\n\ndef sbox(x):\n    return x", "", "box.py:3: An S-box has 3 to 8 input bits"),
        ("\ndef sbox(a, b, c):\n    a ^= b", "", "box.py:2: The S-box returns None"),
        ("def sbox(a, b, c)\n    pass", "", "box.py:1: SyntaxError"),
        ("sbox = [1, 2, 3]", "", "box.py has no function 'sbox'"),
        ("sbox = lambda a, b, c, d: [a, b, c, d]", "present", "does not compute the table: output bit 0"),
        ("sbox = lambda a, b, c: [b, c, a]", "--inverse", "without --inverse"),
    ],
)
def test_a_mistake_in_a_start_is_shown_at_its_line(source, arguments, message):
    Path("box.py").write_text(source)
    result = CliRunner().invoke(sbox, ["--start", "box.py", *arguments.split()])
    assert isinstance(result.exception, InputError) and message in str(result.exception)


def test_the_format_follows_the_name_of_the_file():
    for name, beginning in {"a.svg": "<svg", "a.h": "/*", "a.S": ";", "a.json": "{", "a": "Table"}.items():
        assert output(f"gift --cost avr -o {name}") == ""
        assert Path(name).read_text().startswith(beginning)


def test_a_suffix_of_no_format_gets_text_and_a_warning():
    assert "a.png gets text" in start("gift -o a.png").communicate()[1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("extra", ["", "--prove"])
def test_an_interrupt_prints_and_keeps_the_best_so_far(stop, extra):
    process = start(f"{to_hex(NEW)} --time 600 --jobs 1 --json {extra}")
    assert "gates, lower bound" in process.stderr.readline()
    process.send_signal(stop)
    text, errors = process.communicate()
    assert process.returncode == 0 and "best so far" in errors and "Traceback" not in errors
    assert json_computes(json.loads(text), NEW)
    assert document(f"{to_hex(NEW)} --time 0")["cost"] == json.loads(text)["cost"]


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    process = start("present --time 0.3 --json", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            shown += chunk
    assert json.loads(process.communicate()[0])["cost"] == 14
    assert b"14 gates, lower bound" in shown and b"%" in shown


@pytest.mark.slow
def test_runs_at_once_lose_nothing():
    goals = [f"{to_hex(NEW)} --cost {cost} --json" for cost in ("gates", "gates", "avr", "depth")]
    runs = [start(f"{goal} --moves 100000 --jobs 1 --seed {seed}") for seed, goal in enumerate(goals)]
    costs = [json.loads(run.communicate()[0])["cost"] for run in runs]
    assert all(json.loads(output(f"{goal} --time 0"))["cost"] <= cost for goal, cost in zip(goals, costs))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "Give SBOX"),
        ("--start lost.py", 2, "no file lost.py"),
        (f"{to_hex(AES)} --prove", 2, "limited to 6 input bits"),
        (to_hex(AES) * 2, 2, "limit is 8 input bits"),
        ("presnet", 2, "Did you mean 'present'"),
        ("C56B90AD3EF84711 --inverse", 2, "no permutation"),
        ("present --format asm", 2, "--cost avr"),
        ("present --format c --json", 2, "Give one of them"),
        ("present --format svg --ddt", 2, "text and JSON only"),
        ("present --time nan", 2, "time is nan"),
        ("present --time -1", 2, "--time"),
        ("present --jobs 0", 2, "--jobs"),
        ("present --gates not", 2, "cannot express every function"),
        ("present --cost avr --registers 4 --moves 1000", 1, "no circuit within 4 registers"),
        ("present -o .", 1, "it is a folder"),
        ("present --proof /dev/null/proofs", 1, "Cannot write proofs"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_bad_request_gets_one_message_and_no_result(arguments, status, cause):
    process = start(arguments)
    text, errors = process.communicate()
    assert (process.returncode, text) == (status, "")
    assert cause in errors and "Traceback" not in errors


def test_pride_is_proved_optimal():
    found = document("pride --prove --fresh --time 600")
    assert (len(found["gates"]), found["lower_bound"], found["proved_optimal"]) == (8, 8, True)


@pytest.mark.slow
def test_piccolo_is_proved_optimal():
    found = document("piccolo --prove --time 900 --jobs 1")
    assert (len(found["gates"]), found["lower_bound"], found["proved_optimal"]) == (10, 10, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("request_", "last"),
    [("pride", "steps-7"), ("prince --cost and", "and-4"), ("present --cost depth --fresh", "depth-3")],
)
def test_an_independent_checker_accepts_each_proof_but_not_for_a_weaker_formula(request_, last):
    def verified(formula, proof):
        verdict = subprocess.run([BIN / "rate", "--skip-unit-deletions", formula, proof], capture_output=True)
        return b"s VERIFIED" in verdict.stdout

    assert document(f"{request_} --proof proofs --time 600")["proved_optimal"]
    formulas = sorted(Path("proofs").glob("*.cnf"))
    assert formulas[-1].stem == last
    assert all(verified(formula, formula.with_suffix(".drat")) for formula in formulas)
    lines = formulas[-1].read_text().splitlines(keepends=True)
    Path("weaker.cnf").write_text("".join(lines[: len(lines) // 2]))
    assert not verified("weaker.cnf", formulas[-1].with_suffix(".drat"))
