"""Holds the bounds to brute force, since symmetry breaking that is too strong would prove false ones."""

from collections import defaultdict
from functools import cache
from itertools import count, product
from random import Random

import pytest

from bitslice_gen.sbox.goal import Goal, parse_gate_set
from bitslice_gen.sbox.proof.bounds import counting_bound, in_units_of, raise_bound
from bitslice_gen.sbox.search import Budget, search
from tests.support.sboxes import GATES, random_permutation

# Functions of three inputs, as truth tables.
INPUTS = frozenset({0xAA, 0xCC, 0xF0})


def results(name, values):
    arity = GATES[name].__code__.co_argcount
    return {GATES[name](*operands) & 0xFF for operands in product(values, repeat=arity)}


@cache
def lightest(gates, limit):
    """For each pair of functions that a circuit of at most this weight holds, the least such weight."""
    levels, seen, pairs = defaultdict(set, {0: {INPUTS}}), set(), {}
    for weight in range(limit + 1):
        for values in levels[weight] - seen:
            seen.add(values)
            for pair in product(values, repeat=2):
                pairs.setdefault(pair, weight)
            for name, more in gates:
                if weight + more <= limit:
                    levels[weight + more] |= {values | {new} for new in results(name, values) - values}
    return pairs


def table_of(*functions):
    return tuple(sum((f >> x & 1) << bit for bit, f in enumerate(functions)) for x in range(8))


def bounds(table, goal):
    """Every bound on the way. The solution given is poor, so it cannot hide a bound that is too high."""
    poor = search(table, goal, Budget(moves=0))
    return [counting_bound(table, goal), *raise_bound(table, goal, lambda: poor)]


def assert_exact(table, goal, optimum):
    found = bounds(table, goal)
    assert found == sorted(found) and found[-1] == optimum, table


def flipped(function, mask):
    return sum((function >> (x ^ mask) & 1) << x for x in range(8))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("and,or,xor,not", 4),
        ("nand", 5),
        ("andn,xnor", 3),
        ("and,not", 6),
        ("nand=2,nor=3,xor=4,not=1", 7),
        ("or=1,xnor=1,orn=2,not=3", 4),
        pytest.param("and,or,xor,not", 5, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("free_nots", [False, True])
def test_the_bound_on_gates_is_the_optimum_that_brute_force_finds(text, limit, free_nots):
    gates = parse_gate_set(text)
    optima = lightest(gates, limit)
    by_weight = defaultdict(list)
    for pair in sorted(optima):
        by_weight[optima[pair]] += [pair] if pair[1] else []
    random = Random(text)
    pairs = [pair for some in by_weight.values() for pair in random.sample(some, min(len(some), 6))]
    for f, g in pairs + [pair for pair in [(0x00, 0xFF), (0x55, 0x55), (0x88, 0x77)] if pair in optima]:
        masks = product(range(8), (0, 0xFF), (0, 0xFF)) if free_nots else [(0, 0, 0)]
        optimum = min(optima.get((flipped(f, m) ^ a, flipped(g, m) ^ b), limit) for m, a, b in masks)
        assert_exact(table_of(f, g), Goal("gates", free_nots, gates=gates), optimum)


@pytest.mark.slow
def test_the_bound_on_gates_is_exact_for_every_function_of_three_inputs():
    optima = lightest(Goal().gates, 5)
    for f in range(1, 256):
        # Five gates are as far as brute force goes. The few functions beyond take six.
        assert_exact(table_of(f), Goal(), optima.get((f, f), 6))


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_meets_the_search_on_circuits_too_large_for_brute_force(seed):
    table, goal = random_permutation(seed, 3), Goal(free_nots=seed % 2 == 1)
    assert_exact(table, goal, len(search(table, goal, Budget(moves=50_000)).gates))


@pytest.mark.parametrize("text", ["and,or,xor,not", "andn,xnor", "nand,nor,xor"])
def test_the_bound_on_depth_is_the_optimum_that_brute_force_finds(text):
    gates, depths = parse_gate_set(text), dict.fromkeys(INPUTS, 0)
    for depth in range(1, 6):
        depths = {f: depth for name, _ in gates for f in results(name, depths)} | depths
    for f, g in [Random(seed).sample(range(1, 256), 2) for seed in range(12)]:
        assert_exact(table_of(f, g), Goal("depth", gates=gates), max(depths[f], depths[g]))
        if gates == Goal().gates:
            optimum = min(depths[flipped(f, mask) ^ flip] for mask in range(8) for flip in (0, 0xFF))
            assert_exact(table_of(f), Goal("depth", free_nots=True), optimum)


def test_the_bound_on_ands_is_the_optimum_that_brute_force_finds():
    def extended(space, function):
        return space | {each ^ function for each in space}

    affine = frozenset({0, 0xFF})
    for variable in INPUTS:
        affine = extended(affine, variable)
    levels = [{affine}]
    for _ in range(4):
        levels.append({extended(space, new) for space in levels[-1] for new in results("and", space)})
    random = Random(0)
    for size in [1, 2, 3, 4] * 10:
        functions = random.sample(range(1, 256), size)
        optimum = next(ands for ands in count() if any(space >= {*functions} for space in levels[ands]))
        assert_exact(table_of(*functions), Goal("and"), optimum)


def test_three_operand_gates_bound_a_parity_of_five_at_two():
    parity = tuple(x.bit_count() & 1 for x in range(32))
    for cost in ("gates", "depth"):
        assert bounds(parity, Goal(cost, gates=parse_gate_set("lut3")))[-1] == 2


@pytest.mark.parametrize("cost", ["avr", "avr-pair"])
def test_the_bound_on_instructions_is_below_every_kernel_and_can_be_met(cost):
    def both(table):
        goal = Goal(cost)
        found = goal.score(search(table, goal, Budget(moves=30_000)))[0]
        return in_units_of(table, goal, bounds(table, goal)[-1]), found

    for seed in range(4):
        bound, found = both(random_permutation(seed, 3))
        assert bound <= found
    toffoli, linear = (0, 1, 2, 7, 4, 5, 6, 3), (0, 3, 2, 1, 4, 7, 6, 5)
    assert [both(toffoli), both(linear)] == ([(3, 3), (1, 1)] if cost == "avr" else [(5, 5), (2, 2)])
