import json
import re
import subprocess
from functools import cache
from xml.etree import ElementTree

import pytest

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.function import trace
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.printing import check, show
from bitslice_gen.sbox.printing.picture import draw
from bitslice_gen.sbox.result import Result
from bitslice_gen.sbox.search import Budget, search
from bitslice_gen.sboxes import aes
from tests.support.sboxes import AES, ASCON, DES_S1, PRESENT, json_computes

# One output is constant, one is an input and two are equal; an input is unused.
ODD = tuple(8 | (x & 1) | 6 * (x & x >> 1 & 1) for x in range(8))
DOUBLED = tuple(high << 4 | low for high in PRESENT for low in PRESENT)
CASES = [
    (PRESENT, Goal("avr-pair", free_nots=True)),
    (PRESENT, Goal(gates=parse_gate_set("nand,nor,xnor,andn,orn"))),
    (PRESENT, Goal(gates=parse_gate_set("lut3"))),
    (ASCON, Goal("avr", in_place=True)),
    (DES_S1, Goal("depth")),
    (ODD, Goal("avr-pair")),
    (AES, Goal()),
    (DOUBLED, Goal("avr")),
    (tuple(range(8)), Goal("avr")),
]
every_case = pytest.mark.parametrize(("table", "goal"), CASES, ids=range(len(CASES)))


@cache
def result(table, goal, lower_bound=0):
    budget, start = (
        Budget(moves=20_000 if len(table) < 256 else 200),
        trace(aes.sbox)[1] if table == AES else None,
    )
    return Result(table, goal, search(table, goal, budget, start=start), lower_bound)


def printed(table, goal, form):
    return show(result(table, goal), form, None, {})


@every_case
def test_json_computes_the_table(table, goal):
    assert json_computes(json.loads(printed(table, goal, "json")), table)


@every_case
def test_c_compiles_without_a_warning_and_computes_the_table(table, goal, tmp_path):
    circuit = result(table, goal).circuit
    caller = f"""
        #include <stdio.h>
        int main(void) {{
            for (int x = 0; x < {len(table)}; x++) {{
                uint64_t w[8];
                int y = 0;
                for (int i = 0; i < 8; i++) w[i] = (uint64_t)(x >> i & 1) << x % 64;
                sbox(w, w);
                for (int i = 0; i < {len(circuit.outputs)}; i++) y |= (int)(w[i] >> x % 64 & 1) << i;
                printf("%d ", y);
            }}
        }}"""
    source = printed(table, goal, "c") + caller
    compile_it = [
        "cc",
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-xc",
        "-",
        "-o",
        tmp_path / "a",
    ]
    subprocess.run(compile_it, input=source, text=True, check=True)
    entries = [int(word) for word in subprocess.check_output([tmp_path / "a"]).split()]
    assert entries == [table[x ^ circuit.input_mask] ^ circuit.output_mask for x in range(len(table))]


@pytest.mark.parametrize(("table", "goal"), [case for case in CASES[:-1] if case[1].is_avr], ids=range(4))
def test_the_gnu_assembler_makes_of_the_listing_the_instructions_in_the_json(table, goal, tmp_path):
    (tmp_path / "a.S").write_text(printed(table, goal, "asm"))
    subprocess.run(
        ["avr-gcc", "-mmcu=atmega128", "-Wa,--fatal-warnings", "-c", "a.S"], cwd=tmp_path, check=True
    )
    listing = subprocess.check_output(["avr-objdump", "-d", tmp_path / "a.o"], text=True)
    code = [" ".join(each) for each in re.findall(r"\t([a-z]+)\t(r.*)", listing)]
    assert code == json.loads(printed(table, goal, "json"))["avr"]["code"]
    assert len(code) == result(table, goal).cost


@every_case
def test_the_picture_has_a_place_of_its_own_for_every_box(table, goal):
    root = ElementTree.fromstring(printed(table, goal, "svg"))
    picture = draw(result(table, goal).circuit)
    for box in picture.boxes:
        assert 0 < box.x < int(root.get("width")) and 0 < box.y < int(root.get("height"))
        beside = [other for other in picture.boxes if other.x == box.x and other != box]
        assert all(abs(other.y - box.y) > picture.box_height for other in beside)


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [
        ("text", r"(t\d+ = \w+) \^", r"\1 &"),
        ("text", "eor r", "and r"),
        ("text", r"y0: r\d+ r\d+", "y0: r24 r25"),
        ("text", r"S\(x \^ 0x.\) \^ 0x.", "S(x)"),
        ("c", r"(t\d+ = \w+) \^", r"\1 |"),
        ("c", r"y\[3\] = .*", ""),
        ("asm", r"eor (r\d*[13579]),", r"or \1,"),
        ("asm", "movw", "mov"),
        ("json", '"xor", "', '"and", "'),
        ("json", '"eor', '"or'),
        ("svg", ">XOR<", ">AND<"),
        ("svg", 'data-from="x0"', 'data-from="x1"'),
    ],
)
def test_a_slip_in_the_printed_text_is_caught(form, old, new):
    text = printed(*CASES[0], form)
    with pytest.raises(CheckError):
        check(re.sub(old, new, text, count=1), form, result(*CASES[0]))


@pytest.mark.parametrize("form", ["text", "c", "asm", "svg"])
def test_optimal_is_said_only_where_the_bounds_meet(form):
    cost = result(*CASES[0]).cost
    assert "optimal" not in show(result(*CASES[0], cost - 1), form, None, {})
    assert "proved optimal" in show(result(*CASES[0], cost), form, None, {})
