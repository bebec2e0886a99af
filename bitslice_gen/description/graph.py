"""The graph that running a description leaves behind, and its evaluation."""

import itertools
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bitslice_gen.sbox.tables import Table, inverse
from bitslice_gen.support.gf2 import Matrix

SBOX_BITS = 4

_serials = itertools.count()


@dataclass(frozen=True)
class Input:
    """The block or the key."""


@dataclass(frozen=True)
class Affine:
    matrix: Matrix
    constant: int = 0
    title: str = ""

    def __str__(self) -> str:
        kind = "select" if all(row.bit_count() <= 1 for row in self.matrix.rows) else "xor"
        return (self.title or kind) + (f" ^ {self.constant:#x} " if self.constant else "")


@dataclass(frozen=True)
class Lookup:
    """An S-box, or its inverse, on every nibble."""

    name: str
    table: Table
    inverted: bool = False

    @cached_property
    def applied(self) -> Table:
        return inverse(self.table) if self.inverted else self.table

    def __call__(self, value: int, width: int) -> int:
        return int(f"{value:0{width // SBOX_BITS}x}".translate(self._digits), 16)

    @cached_property
    def _digits(self) -> dict[int, str]:
        return {ord(f"{nibble:x}"): f"{entry:x}" for nibble, entry in enumerate(self.applied)}

    def __str__(self) -> str:
        return self.name + ".inverse" * self.inverted


@dataclass(frozen=True)
class Product:
    """The low half AND the high half."""

    def __str__(self) -> str:
        return "and"


@dataclass(frozen=True, eq=False)
class Node:
    """One operation on the concatenation of its sources, the first of them lowest."""

    operation: Input | Affine | Lookup | Product
    sources: tuple["Node", ...] = field(repr=False)
    width: int
    on_data: bool
    """Whether it depends on the block. If not, it belongs to the key schedule."""
    depth: int = 0
    """The most nonlinear operations on any path from the inputs."""
    chain: int = 0
    """The most operations of any kind on such a path."""
    serial: int = field(default_factory=_serials.__next__)
    """The order of creation, and so a topological one."""


def apply(operation: Affine | Lookup | Product, *sources: Node) -> Node:
    depth = max((source.depth for source in sources), default=0)
    if isinstance(operation, Affine):
        width = len(operation.matrix.rows)
    else:
        width = sum(source.width for source in sources) // (2 if isinstance(operation, Product) else 1)
        depth += 1
    chain = 1 + max((source.chain for source in sources), default=0)
    return Node(operation, sources, width, any(source.on_data for source in sources), depth, chain)


def ancestry(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The roots and all that they need, short of the known nodes, in the order of creation."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found and node not in known:
            found.add(node)
            pending += node.sources
    return sorted(found, key=lambda node: node.serial)


def evaluate(nodes: Iterable[Node], inputs: Mapping[Node, int]) -> dict[Node, int]:
    values = dict(inputs)
    for node in nodes:
        argument = 0
        for source in reversed(node.sources):
            argument = argument << source.width | values[source]
        # Validation spends its time here, and a `match` on classes is slow.
        operation = node.operation
        if isinstance(operation, Affine):
            values[node] = operation.matrix(argument) ^ operation.constant
        elif isinstance(operation, Lookup):
            values[node] = operation(argument, node.width)
        elif isinstance(operation, Product):
            values[node] = argument & argument >> node.width
    return values


def substitute(tables: Iterable[Table], value: int) -> int:
    """Replaces nibble i by its entry in the i-th table. Higher bits stay."""
    for i, table in enumerate(tables):
        nibble = value >> SBOX_BITS * i & len(table) - 1
        value ^= (nibble ^ table[nibble]) << SBOX_BITS * i
    return value
