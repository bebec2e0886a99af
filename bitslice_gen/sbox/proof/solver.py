"""Solves a formula a little at a time, so that a deadline or Ctrl-C never waits long."""

import errno
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pysat.solvers import Cadical195  # type: ignore[import-untyped]

from bitslice_gen.sbox.proof.cnf import Cnf
from bitslice_gen.support.files import using_temporary_files

_SLICE_CONFLICTS = 1000


@dataclass(frozen=True)
class Refutation:
    name: str
    dimacs: str
    drat: str


Certify = Callable[[Refutation], None]


def solve(cnf: Cnf, certify: Certify | None, bound: int) -> Generator[int, None, list[int] | None]:
    """Yields `bound` between slices of work, and returns a model. If there is none, it can `certify` that."""
    # On the main thread PySAT would catch Ctrl-C itself, and abandon the solver in mid-step.
    with (
        using_temporary_files(),
        Cadical195(bootstrap_with=cnf.clauses, with_proof=certify is not None) as solver,
        ThreadPoolExecutor(1) as thread,
    ):
        satisfiable = None
        while satisfiable is None:
            yield bound
            solver.conf_budget(_SLICE_CONFLICTS)
            satisfiable = thread.submit(solver.solve_limited).result()
        if satisfiable:
            return list(solver.get_model())
        if certify:
            steps = solver.get_proof()
            if "0" not in steps:  # The empty clause is missing: CaDiCaL does not report a failed write.
                raise OSError(errno.ENOSPC, "the proof was cut short")
            certify(Refutation(cnf.name, cnf.dimacs(), "".join(f"{step}\n" for step in steps)))
        return None
