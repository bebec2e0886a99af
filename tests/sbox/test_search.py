import pickle
from random import Random

import pytest

from bitslice_gen.errors import InputError, LimitError
from bitslice_gen.sbox import search as module
from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.search import Budget, improve, search
from tests.support.sboxes import ASCON, CHI, DES_S1, PICCOLO, PRESENT, PRIDE, computes, random_permutation

GATE_SETS = [
    "nand",
    "nor",
    "andn,xnor",
    "and,not",
    "nand=3,nor=3,xor=8,not=2",
    "orn,xor,not=9",
    "lut3",
    "lut3=2,xor",
]
GOALS = [
    *(Goal(cost, free) for cost in ("gates", "avr", "avr-pair", "and", "depth") for free in (False, True)),
    *(Goal(cost, free, in_place=True) for cost in ("avr", "avr-pair") for free in (False, True)),
    *(Goal("gates", index % 2 == 1, gates=parse_gate_set(text)) for index, text in enumerate(GATE_SETS)),
]


def cost(table, goal, moves, **budget):
    solution = search(table, goal, Budget(moves=moves, **budget))
    assert computes(solution, table)
    return goal.score(solution)[0]


@pytest.mark.parametrize("goal", GOALS, ids=range(len(GOALS)))
def test_any_table_gets_a_correct_solution_within_the_rules(goal):
    random = Random(GOALS.index(goal))
    tables = [random_permutation(random.random(), bits) for bits in (3, 4)]
    tables += [
        tuple(random.randrange(1 << out) for _ in range(1 << bits)) for bits, out in ((3, 7), (4, 1), (5, 2))
    ]
    # Constant, repeated and bare outputs, unused inputs, and outputs that only trade places.
    tables += [
        (0,) * 8,
        (5,) * 16,
        tuple(range(16)),
        tuple(x & 1 and 7 for x in range(8)),
        (0, 2, 1, 3, 4, 6, 5, 7),
    ]
    for table in tables:
        solution = search(table, goal, Budget(moves=4000, seed=1))
        assert computes(solution, table)
        assert goal.admits(solution)


@pytest.mark.parametrize("gates", ["nand", "andn,xnor", "and,or,xor,not"])
def test_the_largest_table_fits_with_the_poorest_gates(gates):
    random = Random(2)
    table = tuple(random.randrange(256) for _ in range(64))
    assert computes(search(table, Goal(gates=parse_gate_set(gates)), Budget(moves=200)), table)


@pytest.mark.parametrize(("table", "published"), [(PRIDE, 8), (PICCOLO, 10), (PRESENT, 14)])
def test_it_ties_the_published_gate_counts(table, published):
    assert cost(table, Goal(), 500_000) == published


def test_five_and_six_bit_tables_get_small_circuits():
    # Ascon's specification takes 22 operations, and chi as defined takes 15.
    assert cost(ASCON, Goal(), 300_000) <= 17
    assert cost(CHI, Goal(), 300_000) <= 13
    assert cost(CHI, Goal("and"), 100_000) == 5
    assert cost(DES_S1, Goal(), 800_000) <= 58
    assert cost(DES_S1, Goal("avr-pair"), 100_000) <= 200


@pytest.mark.parametrize("gates", ["and,or,xor,not", "and,or,xor,xnor,not", "nand,nor,xor", "lut3"])
@pytest.mark.parametrize("free_nots", [False, True])
def test_a_large_table_with_constant_repeated_and_bare_outputs_gets_a_correct_circuit(gates, free_nots):
    goal = Goal(free_nots=free_nots, gates=parse_gate_set(gates))
    tables = [
        (0,) * 64,
        (5,) * 128,
        tuple(range(64)),
        tuple(x ^ 0xA5 for x in range(256)),
        tuple((y & 1) * 0b0111 ^ 0b10010 for y in DES_S1),
    ]
    for table in tables:
        solution = search(table, goal, Budget(moves=3000))
        assert computes(solution, table) and goal.admits(solution)


def test_one_not_serves_a_whole_circuit_with_andn():
    circuit = search(DES_S1, Goal(gates=parse_gate_set("and,or,xor,not,andn")), Budget(moves=300_000))
    assert [gate.op for gate in circuit.gates].count("not") == 1


def test_each_cost_wins_on_its_own_measure():
    table = random_permutation(3)
    found = {name: search(table, Goal(name), Budget(moves=300_000)) for name in ("gates", "and", "depth")}
    assert len(found["gates"].gates) < len(found["depth"].gates)
    assert found["depth"].depth < found["gates"].depth
    assert found["and"].nonlinear_gates <= min(5, found["gates"].nonlinear_gates)


def test_weights_steer_the_choice_of_gates():
    goal = Goal(gates=parse_gate_set("and=1,or=1,not=1,xor=50"))
    assert "xor" not in {gate.op for gate in search(PRESENT, goal, Budget(moves=100_000)).gates}


def test_three_operand_gates_take_fewer():
    assert cost(PRESENT, Goal(gates=parse_gate_set("lut3")), 50_000) <= 8


def test_free_nots_are_used():
    assert cost(PICCOLO, Goal(free_nots=True), 300_000) < 10


@pytest.mark.parametrize("name", ["gates", "avr", "avr-pair"])
def test_a_limit_on_registers_holds(name):
    assert search(PRESENT, Goal(name, registers=5), Budget(moves=100_000)).registers == 5


def test_a_limit_that_nothing_meets_is_an_error():
    with pytest.raises(LimitError, match="no circuit within 4 registers"):
        search(PRESENT, Goal("avr", registers=4), Budget(moves=10_000))


@pytest.mark.parametrize("gates", ["and,or,xor", "not", "xor,xnor,not", "orn,xnor", "andn"])
def test_an_incomplete_gate_set_is_refused(gates):
    with pytest.raises(InputError, match="cannot express every function"):
        search(PRESENT, Goal(gates=parse_gate_set(gates)), Budget(moves=1))


def test_a_budget_in_moves_repeats_on_any_number_of_cores(monkeypatch):
    def run(cores, slice_moves):
        monkeypatch.setattr(module, "cores", lambda: cores)
        monkeypatch.setattr(module, "_FIRST_SLICE_MOVES", slice_moves)
        # On an easy table the walks tie, each with a solution of its own.
        budgets = [Budget(moves=30_000, seed=seed, walks=3) for seed in range(8)]
        return [search(random_permutation(4, 3), Goal("avr-pair"), budget) for budget in budgets]

    assert run(1, 1) == run(2, 200) == run(3, 10_000)
    assert len(set(run(1, 1))) > 1


def test_the_best_so_far_only_improves_and_a_known_solution_is_never_lost():
    goal = Goal()
    states = list(improve(PRESENT, goal, Budget(moves=200_000)))
    scores = [goal.score(state.best) for state in states]
    assert scores == sorted(scores, reverse=True) and scores[0] > scores[-1]
    assert (states[0].moves, states[-1].moves, states[-1].spent) == (0, 200_000, 1)
    assert search(PRESENT, goal, Budget(seconds=0), [states[-1].best]) == states[-1].best


def test_requests_and_solutions_can_be_sent_to_other_processes():
    function, *arguments = pickle.loads(pickle.dumps((search, PRIDE, Goal("avr"), Budget(moves=100))))
    assert computes(pickle.loads(pickle.dumps(function(*arguments))), PRIDE)


@pytest.mark.parametrize("gates", ["and,or,xor,not", "and,not", "lut3"])
@pytest.mark.parametrize("bits", [7, 8])
def test_tables_of_seven_and_eight_bits_get_a_correct_circuit(bits, gates):
    table = random_permutation(1, bits)
    assert computes(search(table, Goal(gates=parse_gate_set(gates)), Budget(moves=4)), table)


@pytest.mark.parametrize("goal", [Goal(), Goal("avr"), Goal(gates=parse_gate_set("nand"))])
def test_a_start_in_other_gates_is_converted_and_improved(goal):
    start = search(PRESENT, Goal(gates=parse_gate_set("lut3")), Budget(moves=0))
    before, after = (search(PRESENT, goal, Budget(moves=moves), start=start) for moves in (0, 20_000))
    assert computes(before, PRESENT) and computes(after, PRESENT) and goal.admits(before)
    assert goal.score(after) < goal.score(before)


def test_the_search_begins_at_its_start():
    start = search(PRESENT, Goal(), Budget(moves=100_000))
    assert search(PRESENT, Goal(), Budget(moves=0, seed=1), start=start) == start


def test_a_start_for_another_table_is_refused():
    start = search(PRIDE, Goal(), Budget(moves=0))
    with pytest.raises(InputError, match="does not compute the table: output bit"):
        search(PRESENT, Goal(), Budget(moves=1), start=start)
