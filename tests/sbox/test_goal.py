import pytest

from bitslice_gen.errors import InputError
from bitslice_gen.sbox.circuit import Circuit, Gate, Kernel, KernelStep
from bitslice_gen.sbox.goal import STANDARD_GATES, Goal, parse_gate_set
from tests.support.sboxes import PRESENT

TOFFOLI = (0, 1, 2, 7, 4, 5, 6, 3)
KERNEL = Kernel(
    (KernelStep("copy", 3, 0), KernelStep("and", 3, 1), KernelStep("xor", 2, 3)), (0, 1, 2), 4, 0, 0
)
CIRCUIT = Circuit(3, (Gate("and", (0, 1)), Gate("xor", (2, 3))), (0, 1, 4))


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        (Goal("gates"), 2),
        (Goal("gates", gates=parse_gate_set("and=4,xor=7,not")), 11),
        (Goal("gates", gates=parse_gate_set("lut3=3,xor=2,and=9")), 5),
        (Goal("avr"), 3),
        (Goal("avr-pair"), 5),
        (Goal("and"), 1),
        (Goal("depth"), 2),
    ],
)
def test_each_cost_of_a_toffoli_gate(goal, expected):
    assert goal.score(goal.best(TOFFOLI, [KERNEL]))[0] == expected


def test_a_solution_that_breaks_a_rule_is_not_admitted():
    masked = Kernel(KERNEL.steps, (1, 0, 2), 4, 1, 0)
    assert Goal("avr", free_nots=True).admits(masked)
    assert not Goal("avr").admits(masked)
    assert not Goal("avr", free_nots=True, in_place=True).admits(masked)
    assert not Goal("avr", registers=3).admits(KERNEL)
    assert not Goal("avr").admits(CIRCUIT)
    assert Goal(registers=4).admits(CIRCUIT)
    assert not Goal(registers=3).admits(CIRCUIT)
    assert not Goal(gates=parse_gate_set("nand,xor")).admits(CIRCUIT)


def test_a_gate_set_means_the_same_in_any_order_and_case():
    assert parse_gate_set("NOT, xor=1,or ,and") == STANDARD_GATES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nnad", "Did you mean 'nand'"),
        ("", "Unknown gate"),
        ("or,or", "twice"),
        ("or=0", "1 to 1000"),
        ("or=1.5", "fractions"),
    ],
)
def test_a_bad_gate_set_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_gate_set(text)


@pytest.mark.parametrize(
    ("goal", "table", "cause"),
    [
        (Goal(), (0, 1, 2, 3), "3 to 8 input bits"),
        (Goal(), (256,) * 8, "0 to 255"),
        (Goal(in_place=True), PRESENT, "--cost avr"),
        (Goal("avr", gates=parse_gate_set("nand")), PRESENT, "gates are fixed"),
        (Goal("and", gates=parse_gate_set("lut3")), PRESENT, "two operands"),
        (Goal(registers=3), PRESENT, "--registers 4 or more"),
        (Goal("avr-pair", registers=16), PRESENT, "room for 15"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(goal, table, cause):
    with pytest.raises(InputError, match=cause):
        goal.check(table)
