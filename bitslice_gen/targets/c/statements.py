"""Turns operations back into expressions and statements.

A value that is read once stands where it is read, and one that is never read is dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

_LONGEST_INLINED = 60


class Role(Enum):
    NAME = auto()
    """Costs nothing to repeat."""
    VALUE = auto()
    GATE = auto()
    """Stays where it is, since its circuit's order needs few registers."""
    RESULTS = auto()
    """A call that fills an array, and does nothing else."""
    EFFECT = auto()


@dataclass(eq=False)
class Node:
    role: Role
    form: str
    """For `str.format`, on the operands' texts and the node's own `name`."""
    operands: Sequence["Node"] = ()
    declaration: str = ""
    reads: int = 0


class _Text(str):
    def __format__(self, spec: str) -> str:
        """The spec `p` asks for parentheses, if the text has an operator outside any."""
        depths = (
            self.count("(", 0, at) - self.count(")", 0, at) for at, char in enumerate(self) if char == " "
        )
        return f"({self!s})" if spec and 0 in depths else str(self)


def statements(nodes: Sequence[Node]) -> Iterator[str]:
    """It also counts the `reads` of each node."""
    for node in reversed(nodes):
        for operand in node.operands if node.reads or node.role is Role.EFFECT else ():
            operand.reads += 1
    names = map("v{}".format, count())
    texts: dict[Node, _Text] = {}
    waiting: dict[Node, None] = {}

    def declared(node: Node) -> str:
        value, texts[node] = texts[node], _Text(next(names))
        return f"{node.declaration}{texts[node]} = {value};"

    for node in nodes:
        if not node.reads and node.role is not Role.EFFECT:
            continue
        name = next(names) if node.role is Role.RESULTS else ""
        text = texts[node] = _Text(node.form.format(*(texts[each] for each in node.operands), name=name))
        for operand in node.operands:
            waiting.pop(operand, None)
        match node.role:
            case Role.VALUE if node.reads == 1 and len(text) <= _LONGEST_INLINED:
                waiting[node] = None
            case Role.VALUE | Role.GATE:
                yield declared(node)
            case Role.RESULTS:
                texts[node] = _Text(name)
                yield text
            case Role.EFFECT:
                # It may change what they load.
                yield from map(declared, waiting)
                waiting.clear()
                yield text


def indented(lines: Sequence[str]) -> Iterator[str]:
    depth = 1
    for statement in lines:
        depth -= statement.startswith("}")
        yield "    " * (depth - statement.endswith(":;")) + statement
        depth += statement.endswith("{")
