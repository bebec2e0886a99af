"""Prints routines of the word program as C functions, whatever the type of a word.

Operations become expressions again: a value that is read once stands where it is read, and one that is never
read is dropped. Only pointer parameters and counters are variables, so nothing else may go round a loop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from bitslice_gen.emit.common import comment
from bitslice_gen.sbox.circuit import Circuit
from bitslice_gen.sbox.gates import LUT3
from bitslice_gen.words import ir
from bitslice_gen.words.ir import Cell, Linkage, Pointer, Routine, Variable

_LONGEST_INLINED = 60

# GNU C has these operators on vectors too. Names in capitals are macros, which each kind of word defines.
_GATES = {
    "and": "{0:p} & {1:p}",
    "or": "{0:p} | {1:p}",
    "xor": "{0:p} ^ {1:p}",
    "not": "~{0:p}",
    "nand": "~({0:p} & {1:p})",
    "nor": "~({0:p} | {1:p})",
    "xnor": "~({0:p} ^ {1:p})",
    "andn": "~{0:p} & {1:p}",
    "orn": "~{0:p} | {1:p}",
}
# The type that a pointer points at, and a load at an offset from it.
_CELLS = {
    Cell.WORD: ("", "{0:p}[%d]"),
    Cell.BYTE: ("uint8_t", "{0:p}[%d]"),
    Cell.LIMB: ("uint8_t", "load_limb({0} + %d)"),
    Cell.NIBBLES: ("uint8_t", "ROUND_KEY({0} + %d)"),
    Cell.MASK: ("int32_t", "BROADCAST({0:p}[%d])"),
    Cell.PLACE: ("uint16_t", "{0:p}[%d]"),
}


class Dialect(NamedTuple):
    word: str
    suffix: str
    """Tells the functions on this kind of word from those on others."""
    vectors: bool = False

    def storage(self, linkage: Linkage) -> str:
        if linkage is Linkage.FOREIGN:
            return "OUT_OF_LINE" + " TARGET" * self.vectors
        return "INLINE TARGET" if self.vectors else "HELPER"

    def constant(self, value: int) -> str:
        if not self.vectors:
            return f"UINT64_C({value:#x})" if value else f"({self.word})0"
        signed = (byte - 2 * (byte & 0x80) for byte in value.to_bytes(16, "little"))
        return f"BYTES({', '.join(map(str, signed))})" if value else "ZERO"

    def declaration(self, variable: Variable, is_parameter: bool = False) -> str:
        """Up to the name."""
        if not isinstance(variable, Pointer):
            return f"{'const ' * (not is_parameter)}{self.word} "
        qualifier = "restrict" if is_parameter else "const"
        return f"{'const ' * (not variable.writes)}{_CELLS[variable.cell][0] or self.word} *{qualifier} "


def function(routine: Routine, dialect: Dialect) -> str:
    """Results come back through a first parameter, `y`."""
    trace = _Trace(routine, dialect)
    body = list(_statements(trace.nodes))
    head = [f"{dialect.word} *y"] * bool(routine.results)
    head += (dialect.declaration(variable, True) + node.form for variable, node in trace.parameters.items())
    unread = [f"(void){node.form};" for node in trace.parameters.values() if not node.reads]
    return "\n".join(
        [
            f"/* {comment(routine.title)} */",
            f"{dialect.storage(routine.linkage)} void {routine.name}{dialect.suffix}({', '.join(head)})",
            "{",
            *_indented([*unread, *body]),
            "}",
        ]
    )


class _Role(Enum):
    NAME = auto()
    """Costs nothing to repeat."""
    VALUE = auto()
    GATE = auto()
    """Stays where it is, since its circuit's order needs few registers."""
    RESULTS = auto()
    """A call that fills an array, and does nothing else."""
    EFFECT = auto()


class _Text(str):
    def __format__(self, spec: str) -> str:
        """The spec `p` asks for parentheses, if the text has an operator outside any."""
        depths = (
            self.count("(", 0, at) - self.count(")", 0, at) for at, char in enumerate(self) if char == " "
        )
        return f"({self!s})" if spec and 0 in depths else str(self)


@dataclass(eq=False)
class _Node:
    role: _Role
    form: str
    """For `str.format`, on the operands' texts and the node's own `name`."""
    operands: Sequence["_Node"] = ()
    declaration: str = ""
    reads: int = 0


class _Trace:
    """What a routine computes and does, in order."""

    def __init__(self, routine: Routine, dialect: Dialect) -> None:
        self._dialect = dialect
        self.nodes: list[_Node] = []
        words = map("x{}".format, count())
        self.parameters = {
            each: self._add(_Role.NAME, each.name if isinstance(each, Pointer) else next(words))
            for each in routine.parameters
        }
        self._held = dict(self.parameters)
        ops = [op for block in routine.blocks for op in block.ops]
        self._loops = {op.label: op.counter for op in ops if isinstance(op, ir.Repeat)}
        for op in ops:
            self._run(op)
        for position, result in enumerate(routine.results):
            self._do(f"y[{position}] = {{0}};", result)

    def _run(self, op: ir.Op) -> None:
        held, dialect = self._held, self._dialect
        match op:
            case ir.Set(counter, times) if counter in self._loops.values():
                self._do(f"unsigned n{counter.number} = {times};")
            case ir.Label(name):
                self._do("do {{" if name in self._loops else f"{_label(name)}:;")
            case ir.Jump(name):
                self._do(f"goto {_label(name)};")
            case ir.Repeat(counter, _, False):
                self._do(f"}}}} while (--n{counter.number});")
            case ir.Reserve(Pointer(name=name) as pointer, words):
                held[pointer] = self._add(_Role.NAME, name)
                if words:
                    self._do(f"{dialect.word} {name}[{words}];")
            case ir.Advance(pointer, int(distance)) if pointer in self.parameters:
                self._do(f"{{0}} {'+-'[distance < 0]}= {abs(distance)};", pointer)
            case ir.Advance(pointer, int(distance)):
                self._let(pointer, f"{{0}} + {distance}", pointer)
            case ir.Store(Pointer(cell=Cell.LIMB) as pointer, source, 0, offset):
                self._do(f"store_limb({{0}} + {offset}, {{1}});", pointer, source)
            case ir.Store(pointer, source, 0, offset):
                self._do(f"{{0:p}}[{offset}] = {{1}};", pointer, source)
            case ir.Load(target, Pointer(cell=cell) as pointer, 0, offset):
                self._let(target, _CELLS[cell][1] % offset, pointer)
            case ir.Page(pointer, table):
                held[pointer] = self._add(_Role.NAME, table)
            case ir.Index(target, table, entry):
                self._let(target, "{0}[{1}]", table, entry)
            case ir.Set(target, value):
                held[target] = self._add(_Role.NAME, dialect.constant(value))
            case ir.Move(targets, sources):
                held |= zip(targets, [held[source] for source in sources])
            case ir.Not(target):
                self._let(target, _GATES["not"], target)
            case ir.Xor(target, source):
                self._let(target, _GATES["xor"], target, source)
            case ir.And(target, int(mask)):
                self._let(target, "{0:p} & " + (dialect.constant(mask) if mask >> 16 else hex(mask)), target)
            case ir.And(target, ir.Word() as source):
                self._let(target, _GATES["and"], target, source)
            case ir.Subtract(target, source):
                self._let(target, "{0:p} - {1:p}", target, source)
            case ir.Shift(target, amount):
                self._let(target, f"{{0:p}} {'<<' if amount > 0 else '>>'} {abs(amount)}", target)
            case ir.Rotate(target, amount):
                self._let(target, f"rotate({{0}}, {amount})", target)
            case ir.Shuffle(target, order):
                self._let(target, "SHUFFLE({0}, {1})", target, order)
            case ir.Apply((results,), Circuit() as circuit, (arguments,)):
                nodes = [held[each] for each in arguments]
                for kind, operands in circuit.gates:
                    read = [nodes[operand] for operand in operands]
                    nodes.append(self._add(_Role.GATE, _gate(kind), read, f"const {dialect.word} "))
                held |= zip(results, (nodes[output] for output in circuit.outputs))
            case ir.Call(results, name, arguments):
                places = ["{name}"] * bool(results) + [f"{{{i}}}" for i in range(len(arguments))]
                form = f"{name}{dialect.suffix}({', '.join(places)});"
                if results:
                    form = f"{dialect.word} {{name}}[{len(results)}]; {form}"
                call = self._add(
                    _Role.RESULTS if results else _Role.EFFECT, form, [held[each] for each in arguments]
                )
                held |= {each: self._add(_Role.NAME, f"{{0}}[{i}]", [call]) for i, each in enumerate(results)}
            case _:
                raise AssertionError(op)

    def _let(self, target: Variable, form: str, *operands: Variable) -> None:
        declaration = self._dialect.declaration(target)
        self._held[target] = self._add(
            _Role.VALUE, form, [self._held[each] for each in operands], declaration
        )

    def _do(self, form: str, *operands: Variable) -> None:
        self._add(_Role.EFFECT, form, [self._held[each] for each in operands])

    def _add(self, role: _Role, form: str, operands: Sequence[_Node] = (), declaration: str = "") -> _Node:
        self.nodes.append(_Node(role, form, operands, declaration))
        return self.nodes[-1]


def _statements(nodes: Sequence[_Node]) -> Iterator[str]:
    for node in reversed(nodes):
        for operand in node.operands if node.reads or node.role is _Role.EFFECT else ():
            operand.reads += 1
    names = map("v{}".format, count())
    texts: dict[_Node, _Text] = {}
    waiting: dict[_Node, None] = {}

    def declared(node: _Node) -> str:
        value, texts[node] = texts[node], _Text(next(names))
        return f"{node.declaration}{texts[node]} = {value};"

    for node in nodes:
        if not node.reads and node.role is not _Role.EFFECT:
            continue
        name = next(names) if node.role is _Role.RESULTS else ""
        text = texts[node] = _Text(node.form.format(*(texts[each] for each in node.operands), name=name))
        for operand in node.operands:
            waiting.pop(operand, None)
        match node.role:
            case _Role.VALUE if node.reads == 1 and len(text) <= _LONGEST_INLINED:
                waiting[node] = None
            case _Role.VALUE | _Role.GATE:
                yield declared(node)
            case _Role.RESULTS:
                texts[node] = _Text(name)
                yield text
            case _Role.EFFECT:
                # It may change what they load.
                yield from map(declared, waiting)
                waiting.clear()
                yield text


def _indented(statements: Sequence[str]) -> Iterator[str]:
    depth = 1
    for statement in statements:
        depth -= statement.startswith("}")
        yield "    " * (depth - statement.endswith(":;")) + statement
        depth += statement.endswith("{")


def _gate(kind: str) -> str:
    return _GATES.get(kind) or f"TERNARY({{0}}, {{1}}, {{2}}, 0x{kind.removeprefix(f'{LUT3}_')})"


def _label(name: str) -> str:
    """Labels are local to a function in C, so the routine's name can go."""
    return name.rpartition("_")[2]
