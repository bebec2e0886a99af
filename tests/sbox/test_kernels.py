import json
from hashlib import sha256

import pytest

from bitslice_gen.errors import InputError
from bitslice_gen.sbox import cache
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.kernels import kernel_from_json, kernels
from bitslice_gen.sbox.printing import show
from bitslice_gen.sbox.records import encode
from bitslice_gen.sbox.result import Result
from bitslice_gen.sbox.search import Budget, search
from tests.support.sboxes import PRESENT, computes, random_permutation


def document(goal):
    return show(Result(PRESENT, goal, search(PRESENT, goal, Budget(moves=30_000)), 0), "json", None, {})


def assert_good_choice(found, table, paired, free_nots):
    costs = [kernel.instructions(paired) for kernel in found]
    assert costs == sorted(costs) and len(set(found)) == len(found)
    assert all(computes(kernel, table) for kernel in found)
    assert any(kernel.in_place for kernel in found) and any(kernel.registers == 5 for kernel in found)
    assert free_nots or not any(kernel.input_mask or kernel.output_mask for kernel in found)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("free_nots", [False, True])
def test_a_known_table_gets_its_kernels_without_a_search(paired, free_nots):
    found = kernels(PRESENT, Goal("avr-pair" if paired else "avr", free_nots), progress=pytest.fail)
    assert_good_choice(found, PRESENT, paired, free_nots)


def test_a_new_table_gets_the_same_kernels_on_every_machine_and_is_searched_once(monkeypatch):
    monkeypatch.delattr(cache, "load")
    table, fractions = random_permutation(11), []
    found = kernels(table, Goal("avr-pair", True), progress=fractions.append)
    assert_good_choice(found, table, True, True)
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert kernels(table, Goal("avr-pair", True), progress=pytest.fail) == found
    # A deliberate change to the walk changes this too, and then calls for `make catalogue`.
    assert sha256(" ".join(map(encode, found)).encode()).hexdigest()[:12] == "3840222a4784"


@pytest.mark.parametrize("cost", ["avr", "avr-pair"])
def test_avr_code_in_json_is_taken_as_it_is(cost):
    goal = Goal(cost, free_nots=True)
    assert kernel_from_json(document(goal)) == (PRESENT, search(PRESENT, goal, Budget(moves=30_000)))


@pytest.mark.parametrize("cost", ["gates", "and", "depth"])
def test_a_circuit_in_json_keeps_its_gates(cost):
    text = document(Goal(cost, free_nots=True))
    table, kernel = kernel_from_json(text)
    assert table == PRESENT and computes(kernel, PRESENT)
    assert sorted(op for op, _, _ in kernel.steps if op != "copy") == sorted(
        g[1] for g in json.loads(text)["gates"]
    )


@pytest.mark.parametrize("gates", ["nand", "lut3", "andn,orn,xnor,nor"])
def test_gates_that_the_avr_lacks_are_expanded(gates):
    assert computes(kernel_from_json(document(Goal(gates=parse_gate_set(gates))))[1], PRESENT)


def test_the_documented_keys_are_enough():
    fields = json.loads(document(Goal()))
    assert computes(
        kernel_from_json(json.dumps({k: fields[k] for k in ("table", "gates", "outputs")}))[1], PRESENT
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: d.update(table="5C6B90AD3EF84712"), "in its gates, output bit 0 is wrong on input 0"),
        (lambda d: d.update(table="C56B90AD3EF8471Z"), "form of a result"),
        (lambda d: d.update(format=2), "newer bsgen"),
        (lambda d: d.update(input_mask=16), "mask is wider"),
        (lambda d: d.update(input_mask="0"), "form of a result"),
        (lambda d: d.update(gates=7), "form of a result"),
        (lambda d: d.pop("outputs"), "lacks the key 'outputs'"),
        (lambda d: d["outputs"].pop(), "3 outputs"),
        (lambda d: d["gates"].pop(0), "'t0' is read before it is computed"),
        (lambda d: d["gates"][0].__setitem__(1, "mux"), "no gate 'mux'"),
        (lambda d: d["avr"]["code"].pop(), "in its AVR code, output bit"),
        (lambda d: d["avr"]["code"].insert(0, "eor r2, r30"), "read before it is written"),
        (lambda d: d["avr"]["code"].append("movw r3, r5"), "'movw r3, r5' is not among"),
        (lambda d: d["avr"]["inputs"][0].pop(), "all in a pair"),
    ],
)
def test_spoilt_json_is_refused_with_its_cause(spoil, cause):
    fields = json.loads(document(Goal("avr-pair")))
    spoil(fields)
    with pytest.raises(InputError, match=cause):
        kernel_from_json(json.dumps(fields))


@pytest.mark.parametrize("text", ["", "C56B90AD3EF84712", "[]", "null", "[" * 100_000], ids=range(5))
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="bsgen sbox --json"):
        kernel_from_json(text)
