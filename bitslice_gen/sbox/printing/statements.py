"""A circuit as assignments in C's notation, and an evaluator for that text which knows nothing of gates."""

import ast
import re

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.circuit import Circuit, Gate
from bitslice_gen.sbox.gates import LUT3, NOTATION
from bitslice_gen.sbox.tables import variables


def node_names(circuit: Circuit) -> list[str]:
    return [f"x{bit}" for bit in range(circuit.inputs)] + [f"t{index}" for index in range(len(circuit.gates))]


def assignments(circuit: Circuit) -> list[tuple[str, str]]:
    """Each gate's name and expression."""
    names = node_names(circuit)

    def expression(gate: Gate) -> str:
        operands = [names[operand] for operand in gate.operands]
        if gate.op in NOTATION:
            return NOTATION[gate.op].format(*operands)
        return f"LUT3({', '.join(operands)}, 0x{gate.op.removeprefix(f'{LUT3}_').upper()})"

    return list(zip(names[circuit.inputs :], map(expression, circuit.gates)))


def evaluate(text: str, inputs: int) -> list[int]:
    """The truth tables that the text's assignments leave in y0, y1 ..., where `y[0]` is y0."""
    ones = (1 << (1 << inputs)) - 1
    values = {f"x{bit}": variable for bit, variable in enumerate(variables(inputs))}

    def value(node: ast.expr) -> int:
        match node:
            case ast.Name(name) if name in values:
                return values[name]
            case ast.UnaryOp(ast.Invert(), operand):
                return value(operand) ^ ones
            case ast.BinOp(left, ast.BitAnd(), right):
                return value(left) & value(right)
            case ast.BinOp(left, ast.BitOr(), right):
                return value(left) | value(right)
            case ast.BinOp(left, ast.BitXor(), right):
                return value(left) ^ value(right)
            case ast.Call(ast.Name("LUT3"), [first, second, third, ast.Constant(int(immediate))]):
                a, b, c = value(first), value(second), value(third)
                rows = (4 * (a >> x & 1) + 2 * (b >> x & 1) + (c >> x & 1) for x in range(1 << inputs))
                return sum((immediate >> row & 1) << x for x, row in enumerate(rows))
        raise CheckError(f"'{ast.unparse(node)}' has no value")

    for name, expression in re.findall(r"\b([xty]\d+) = ([^;\n]+)", re.sub(r"\[(\d)\]", r"\1", text)):
        values[name] = value(ast.parse(expression, mode="eval").body)
    return [values[name] for name in sorted(values) if name.startswith("y")]
