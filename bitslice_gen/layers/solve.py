"""Derives decryption where layers cannot be undone one by one: Feistel steps and shift registers.

Their state is at times wider than the block, but again and again a block's worth of its bits determines
the rest. A stretch between two such points is a small system of equations. Knowing its end and the keys,
we run each S-box or AND forward once its input follows linearly, or backward once its output does,
until the stretch's start follows too. The result is a graph, as if someone had described decryption.

    stretch   a, b  ->  c = b ^ s, d = a    where s = S(a ^ k) is a variable of its own
    known     c, d and k, so the input a ^ k = d ^ k, so s, and so the start: a = d, b = c ^ s
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product

from bitslice_gen.description.graph import Affine, Input, Lookup, Node, Product, apply
from bitslice_gen.layers.cut import Draft, cut_schedule
from bitslice_gen.layers.ir import AddConstant, Layer, Linear, Multiply, Substitute, Yield
from bitslice_gen.sbox.tables import Table, is_permutation
from bitslice_gen.support.gf2 import Matrix, Span, combine

_MAX_STRETCH = 16
"""Nonlinear layers. Past this, the state is not going to narrow again."""

_Sums = list[int]
"""Bits, each as the set of a stretch's variables whose sum it is."""


@dataclass(frozen=True)
class _Gate:
    """One S-box, or without a table, one AND."""

    table: Table | None
    inputs: _Sums
    outputs: _Sums

    def can_run(self, known: "_Known", inverted: bool) -> bool:
        if inverted:
            return self.table is not None and is_permutation(self.table) and known.knows(self.outputs)
        return known.knows(self.inputs)


@dataclass
class _Stretch:
    """Its variables are the bits of its start, then those of its keys and nonlinear results as they come."""

    size: int
    keyed: int = 0
    """The variables that are bits of keys."""
    keys: dict[Node, _Sums] = field(default_factory=dict)
    layers: list[list[_Gate]] = field(default_factory=list)
    end: _Sums = field(default_factory=list)
    """Empty if the state never narrowed again."""

    def variables(self, more: int) -> _Sums:
        self.size += more
        return [1 << number for number in range(self.size - more, self.size)]

    def adding(self, state: _Sums, key: Node) -> _Sums:
        if key not in self.keys:
            support, bits = _support(key), self.variables(key.width)
            self.keys[key] = [bit if support >> i & 1 else 0 for i, bit in enumerate(bits)]
        self.keyed |= sum(self.keys[key])
        return [bit ^ key_bit for bit, key_bit in zip(state, self.keys[key])]


def _support(node: Node, depth: int = 4) -> int:
    """The bits that may be set, as far as a few steps back show. A round key is mostly padding."""
    if not (depth and isinstance(node.operation, Affine)):
        return (1 << node.width) - 1
    below = 0
    for source in reversed(node.sources):
        below = below << source.width | _support(source, depth - 1)
    return node.operation.constant | sum(
        1 << i for i, row in enumerate(node.operation.matrix.rows) if row & below
    )


class _Known:
    """The nodes computed so far, and all that follows from them linearly."""

    def __init__(self, nodes: dict[Node, _Sums]) -> None:
        self._nodes = list(nodes)
        self._span = Span(form for forms in nodes.values() for form in forms)

    def add(self, node: Node, forms: _Sums) -> None:
        self._nodes.append(node)
        for form in forms:
            self._span.add(form)

    def knows(self, forms: _Sums) -> bool:
        return all(self._span.express(form) is not None for form in forms)

    def derive(self, forms: _Sums) -> Node:
        """The forms must be known."""
        rows = [self._span.express(form) or 0 for form in forms]
        sources, columns, start = [], list[int](), 0
        for node in self._nodes:
            if any(row >> start & (1 << node.width) - 1 for row in rows):
                sources.append(node)
                columns += range(start, start + node.width)
            start += node.width
        narrowing = Matrix.selecting(columns, start)
        return apply(Affine(Matrix(tuple(map(narrowing, rows)), len(columns))), *sources)


def solve(drafts: Sequence[Draft], width: int) -> tuple[Node, Node] | None:
    """The input and the output of a graph that undoes layers on `width` bits, if one follows."""
    stretches = list(_stretches(drafts, width))
    end = node = Node(Input(), (), len(stretches[-1].end), on_data=True)
    for stretch in reversed(stretches):
        start = _undone(stretch, node, width) if stretch.end else None
        if start is None:
            return None
        node = start
    return end, node


def solve_keyless(layers: Sequence[Layer], width: int) -> list[Layer] | None:
    """The layers that undo a part of a key schedule, if any follow."""
    if not (graph := solve(layers, width)):
        return None
    end, start = graph
    (*undoing, last), (constant,) = cut_schedule(end, [start])
    assert isinstance(last, Yield)
    return [*undoing, Linear(last.matrix), AddConstant(constant)]


def _stretches(drafts: Sequence[Draft], width: int) -> Iterator[_Stretch]:
    stretch = _Stretch(width)
    state = [1 << bit for bit in range(width)]
    for draft in drafts:
        match draft:
            case Linear(matrix):
                state = [combine(row, state) for row in matrix.rows]
            case AddConstant(value):
                state = stretch.adding(state, apply(Affine(Matrix((0,) * len(state), 0), value)))
            case Node():
                state = stretch.adding(state, draft)
            case Substitute() | Multiply():
                if stretch.layers and (narrowed := _narrowed(stretch, state, width)):
                    yield stretch
                    stretch, state = narrowed
                if len(stretch.layers) == _MAX_STRETCH:
                    yield stretch
                    return
                results = stretch.variables(draft.results)
                stretch.layers.append(_gates(draft, state[: draft.width], results))
                state = results + state[draft.width :]
    stretch.end = state
    yield stretch


def _narrowed(stretch: _Stretch, state: _Sums, width: int) -> tuple[_Stretch, _Sums] | None:
    """Ends the stretch if it can, and restates the state in the next one's variables.

    The bits that pass the next nonlinear layer are the first choice, since decryption will know them.
    """
    trial = Span(())
    basis = [bit for bit in reversed(state) if trial.add(bit & ~stretch.keyed)][::-1]
    if len(basis) != width:
        return None
    stretch.end, following = basis, _Stretch(width)
    span = Span(bit & ~stretch.keyed for bit in basis)
    restated = [span.express(bit & ~stretch.keyed) or 0 for bit in state]
    left_over = [bit ^ combine(row, basis) for bit, row in zip(state, restated)]
    key = _Known(stretch.keys).derive(left_over) if any(left_over) else None
    return following, following.adding(restated, key) if key else restated


def _undone(stretch: _Stretch, end: Node, width: int) -> Node | None:
    """The node that holds the stretch's start, given the one that holds its end."""
    known, waiting = _Known(stretch.keys | {end: stretch.end}), [list(gates) for gates in stretch.layers]
    start = [1 << bit for bit in range(width)]
    while not known.knows(start):
        if not (wave := _next_wave(waiting, known)):
            return None
        known.add(*wave)
    return known.derive(start)


def _next_wave(waiting: Sequence[list[_Gate]], known: _Known) -> tuple[Node, _Sums] | None:
    """Takes and runs those gates of one layer that can run. A shift register's gates enable each other."""
    for inverted, gates in product((False, True), waiting):
        if ready := [gate for gate in gates if gate.can_run(known, inverted)]:
            gates[:] = [gate for gate in gates if gate not in ready]
            return _applied(ready, known, inverted)
    return None


def _gates(layer: Substitute | Multiply, inputs: _Sums, outputs: _Sums) -> list[_Gate]:
    if isinstance(layer, Multiply):
        return [_Gate(None, inputs[i :: layer.count], [output]) for i, output in enumerate(outputs)]
    return [_Gate(table, inputs[bits], outputs[bits]) for table, bits in layer.boxes]


def _applied(gates: Sequence[_Gate], known: _Known, inverted: bool) -> tuple[Node, _Sums]:
    """The node that runs the gates, and what it then holds."""
    results = [form for gate in gates for form in (gate.inputs if inverted else gate.outputs)]
    if gates[0].table is None:
        factors = [gate.inputs[side] for side in (0, 1) for gate in gates]
        return apply(Product(), known.derive(factors)), results
    parts = []
    for table, alike in groupby(gates, lambda gate: gate.table):
        arguments = [form for gate in alike for form in (gate.outputs if inverted else gate.inputs)]
        parts.append(apply(Lookup("", table or (), inverted), known.derive(arguments)))
    return apply(Affine(Matrix.identity(len(results))), *parts), results
