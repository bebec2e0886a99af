"""Searching the circuit of one S-box."""

import json
import math
import secrets
import warnings

from bitslice_gen.api.circuit import Circuit
from bitslice_gen.driver.model import TableSource, read_table
from bitslice_gen.errors import InputError
from bitslice_gen.sbox import circuit, tables
from bitslice_gen.sbox.function import BitFunction, trace
from bitslice_gen.sbox.goal import Goal, read_goal
from bitslice_gen.sbox.optimise import Request, optimise
from bitslice_gen.sbox.printing import show
from bitslice_gen.sbox.proof.bounds import MAX_PROOF_BITS
from bitslice_gen.sbox.search import Budget, cores


def search_sbox(
    sbox: TableSource | BitFunction,
    *,
    cost: str = "gates",
    inverse: bool = False,
    free_nots: bool = False,
    in_place: bool = False,
    registers: int | None = None,
    gates: str | None = None,
    seconds: float | None = None,
    moves: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    prove: bool = False,
) -> Circuit:
    """Searches the cheapest circuit of an S-box, as `bsgen sbox` does. A function is also its start."""
    if math.inf in (seconds, moves, jobs):  # The command can end such a search, at Ctrl-C.
        raise InputError("A budget is infinite. Give a finite number.")
    goal = read_goal(cost, free_nots, in_place, registers, gates)
    table, start = trace(sbox) if callable(sbox) else (read_table(sbox), None)
    request = read_request(table, start, goal, inverse, seconds, moves, seed, jobs, fresh, prove)
    result = optimise(request, warnings.warn, lambda progress, bound: True)
    report = json.loads(show(result, "json", None, {}))
    return Circuit(report["table"], result.cost, result.lower_bound, result.proved_optimal, report)


def read_request(
    table: tables.Table, start: circuit.Circuit | None, goal: Goal, inverse: bool, seconds: float | None,
    moves: int | None, seed: int | None, jobs: int | None, fresh: bool, prove: bool,
) -> Request:  # fmt: skip
    budgets = [("time", seconds, 0), ("count of moves", moves, 0), ("count of jobs", jobs, 1)]
    for name, value, least in budgets:
        if value is not None and not value >= least:
            raise InputError(f"The {name} is {value!r}. Give a number from {least} up.")
    if inverse and start:
        raise InputError(
            "A start is no circuit for the inverse. Write that as a function, without --inverse."
        )
    table = tables.inverse(table) if inverse else table
    goal.check(table)
    if prove and tables.input_bits(table) > MAX_PROOF_BITS:
        raise InputError(f"Proofs are limited to {MAX_PROOF_BITS} input bits. Leave out --prove and --proof.")
    if seed is None:
        # A second search that repeated the first could not add to what the first has stored.
        seed = 0 if fresh or moves is not None else secrets.randbits(64)
    return Request(table, goal, Budget(seconds, moves, seed, jobs or cores()), fresh, prove, start=start)
