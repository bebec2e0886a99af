"""The little C that kernels are made of, and the one printer for it, whatever the type of a word."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bitslice_gen.sbox.circuit import Circuit
from bitslice_gen.sbox.gates import LUT3

_MAX_PERIOD = 24

# GNU C has these operators on vectors too. Names in capitals are macros, which each kind of word defines.
_INFIX = {"xor": "^", "and": "&", "or": "|", "shl": "<<", "shr": ">>"}


@dataclass(frozen=True)
class Op:
    name: str
    operands: tuple["Expression", ...]


Expression = Op | str | int
"""A string is the name of a variable or of an array's element. An int is a constant."""


def op(name: str, *operands: Expression) -> Op:
    return Op(name, operands)


def xor_all(terms: Sequence[Expression], zero: Expression) -> Expression:
    """A balanced tree, for the shortest path."""
    if len(terms) <= 1:
        return terms[0] if terms else zero
    half = len(terms) // 2
    return op("xor", xor_all(terms[:half], zero), xor_all(terms[half:], zero))


@dataclass(frozen=True)
class Let:
    name: str
    value: Expression


@dataclass(frozen=True)
class Store:
    place: str
    value: Expression


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Expression, ...]
    local: bool = True
    """Whether each kernel has a version of its own, told apart by a suffix."""


@dataclass(frozen=True)
class Apply:
    """Declares the array `name`, and has the function of a circuit fill it."""

    name: str
    size: int
    circuit: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Advance:
    pointer: str
    distance: int


@dataclass(frozen=True)
class Loop:
    count: int
    body: tuple["Statement", ...]


Statement = Let | Store | Call | Apply | Advance | Loop


@dataclass(frozen=True)
class Function:
    """Its signature is the template's business, but for the words that it takes by value."""

    name: str
    title: str
    body: tuple[Statement, ...]
    parameters: tuple[str, ...] = ()


_Key = TypeVar("_Key", bound=Hashable)


@dataclass
class Names(Generic[_Key]):
    """Numbers distinct things in the order in which they are met."""

    stem: str
    given: dict[_Key, str] = field(default_factory=dict)

    def __call__(self, thing: _Key) -> str:
        return self.given.setdefault(thing, f"{self.stem}{len(self.given) + 1}")


def circuit_function(name: str, title: str, circuit: Circuit) -> Function:
    nodes = [f"x{bit}" for bit in range(circuit.inputs)] + [f"t{i}" for i in range(len(circuit.gates))]
    body: list[Statement] = [
        Let(node, gate_expression(gate.op, [nodes[operand] for operand in gate.operands]))
        for node, gate in zip(nodes[circuit.inputs :], circuit.gates)
    ]
    body += [Store(f"y[{bit}]", nodes[node]) for bit, node in enumerate(circuit.outputs)]
    return Function(name, title, tuple(body), tuple(nodes[: circuit.inputs]))


def gate_expression(kind: str, operands: Sequence[Expression]) -> Op:
    if kind.startswith(LUT3):
        return op("TERNARY", *operands, "0x" + kind.removeprefix(f"{LUT3}_"))
    if kind in ("andn", "orn"):
        return op(kind.removesuffix("n"), op("not", operands[0]), operands[1])
    if kind in ("nand", "nor", "xnor"):
        return op("not", op(kind.replace("n", "", 1), *operands))
    return op(kind, *operands)


def keyed_sequence(items: Iterable[tuple[Sequence[Statement], int | None]]) -> tuple[Statement, ...]:
    """Runs of statements, each after the pointer `k` has moved to its offset, rolled into loops."""
    runs, at = [], 0
    for statements, offset in items:
        moves = () if offset is None or offset == at else (Advance("k", offset - at),)
        runs.append((*moves, *statements))
        at = at if offset is None else offset
    return tuple(_rolled(runs))


def _rolled(runs: Sequence[tuple[Statement, ...]]) -> Iterator[Statement]:
    def repeats(start: int, period: int) -> int:
        count = 1
        while runs[start + count * period :][:period] == runs[start : start + period]:
            count += 1
        return count

    def best(start: int) -> tuple[int, int]:
        """The most runs that a loop from here saves, and its period."""
        saved = {period: (repeats(start, period) - 1) * period for period in range(1, _MAX_PERIOD + 1)}
        period = max(saved, key=saved.__getitem__)
        return saved[period], period

    start = 0
    while start < len(runs):
        saved, period = best(start)
        if saved:
            yield Loop(saved // period + 1, tuple(_rolled(runs[start : start + period])))
        else:
            yield from runs[start]
        start += saved + period


def without_dead(body: Sequence[Statement]) -> tuple[Statement, ...]:
    """Drops the variables that nothing reads, of which a compiler would warn."""
    kept: list[Statement] = []
    read: set[str] = set()
    for statement in reversed(body):
        if not isinstance(statement, Let | Apply) or statement.name in read:
            kept.append(statement)
            read |= mentions([statement])
    return tuple(reversed(kept))


def mentions(body: Iterable[Statement]) -> set[str]:
    return {name for line in lines(body, "", "") for name in re.findall(r"\w+", line)}


def operations(item: Expression | Statement) -> int:
    """The operators in an expression, or in a statement that is no call."""
    if isinstance(item, Op):
        return max(len(item.operands) - 1, 1) + sum(map(operations, item.operands))
    return operations(item.value) if isinstance(item, Let | Store) else 0


def text(expression: Expression, within: str = "") -> str:
    match expression:
        case Op("not", (operand,)):
            return f"~{text(operand, 'not')}"
        case Op(name, operands) if name in _INFIX:
            joined = f" {_INFIX[name]} ".join(text(each, name) for each in operands)
            return f"({joined})" if within else joined
        case Op("element", (array, index)):
            return f"{array}[{text(index)}]"
        case Op(name, operands):
            return f"{name}({', '.join(map(text, operands))})"
        case int() if expression > 0xFFFF:
            return f"UINT64_C({expression:#x})"
        case int() if within == "and" or expression > 0xFF:
            return f"{expression:#x}"
    return str(expression)


def lines(
    body: Iterable[Statement], word: str, suffix: str, variant: str = "", depth: int = 1
) -> Iterator[str]:
    """`suffix` marks the functions of one kind of word, and `variant` those of one way to find its keys."""
    indent = "    " * depth
    for statement in body:
        match statement:
            case Let(name, value):
                yield f"{indent}const {word} {name} = {text(value)};"
            case Store(place, value):
                yield f"{indent}{place} = {text(value)};"
            case Call(function, arguments, local):
                yield f"{indent}{text(Op(function + (variant + suffix) * local, arguments))};"
            case Apply(name, size, circuit, arguments):
                yield f"{indent}{word} {name}[{size}]; {text(op(circuit + suffix, name, *arguments))};"
            case Advance(pointer, distance):
                yield f"{indent}{pointer} {'+-'[distance < 0]}= {abs(distance)};"
            case Loop(count, inner):
                yield f"{indent}for (int i{depth} = 0; i{depth} < {count}; i{depth}++) {{"
                yield from lines(inner, word, suffix, variant, depth + 1)
                yield f"{indent}}}"
