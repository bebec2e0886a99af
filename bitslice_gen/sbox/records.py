"""Solutions as the catalogue and the cache store them: one line of text each, verified when it is read.

circuit; masks 0 0; outputs 5 9 7 8; xor 0 1, not 4, ...
kernel; masks 0 3; outputs 2 0 4 1; copy 4 0, xor 0 1, not 2 2, ...
"""

from typing import cast, get_args

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.circuit import Circuit, Gate, Kernel, KernelStep, Solution, StepOp, verify
from bitslice_gen.sbox.tables import Table, input_bits


def encode(solution: Solution) -> str:
    def words(*items: object) -> str:
        return " ".join(map(str, items))

    if isinstance(solution, Kernel):
        form, body = "kernel", [words(*step) for step in solution.steps]
    else:
        form, body = "circuit", [words(op, *operands) for op, operands in solution.gates]
    masks = words("masks", solution.input_mask, solution.output_mask)
    return "; ".join([form, masks, words("outputs", *solution.outputs), ", ".join(body)])


def decode(table: Table, line: object) -> Solution:
    """Raises CheckError with a clause that says what is wrong."""
    try:
        solution = _parse(str(line), input_bits(table))
    except ValueError:
        raise CheckError("a circuit cannot be read") from None
    verify(table, solution)
    return solution


def _parse(line: str, inputs: int) -> Solution:
    def clause(text: str) -> tuple[str, tuple[int, ...]]:
        word, *numbers = text.split()
        return word, tuple(map(int, numbers))

    form, masks, ends, body = line.split(";")
    (input_mask, output_mask), outputs = clause(masks)[1], clause(ends)[1]
    clauses = [clause(text) for text in body.split(",") if text.strip()]
    if form == "circuit":
        return Circuit(inputs, tuple(Gate(*each) for each in clauses), outputs, input_mask, output_mask)
    if form != "kernel" or any(op not in get_args(StepOp) for op, _ in clauses):
        raise ValueError(form)
    steps = tuple(KernelStep(cast(StepOp, op), dst, src) for op, (dst, src) in clauses)
    registers = max([inputs, *(step.dst + 1 for step in steps)])
    return Kernel(steps, outputs, registers, input_mask, output_mask)
