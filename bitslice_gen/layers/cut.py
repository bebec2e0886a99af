"""Cuts a graph into layers.

Nodes run as early as they can. Affine ones only accumulate, until a barrier needs its operands in place:
an S-box or an AND, and among the rounds also a key addition or a titled layer. The state there is every value
that is still needed, so rounds that the description wrote alike come out alike.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, groupby, product

from bitslice_gen.description.forms import Form, fields, join, propagate
from bitslice_gen.description.graph import SBOX_BITS, Affine, Lookup, Node, Product, ancestry, apply
from bitslice_gen.layers.ir import AddConstant, Layer, Linear, Multiply, Substitute, Yield
from bitslice_gen.support.gf2 import Matrix, Span, select_bits

Draft = Layer | Node
"""Until round keys have numbers, the node that computes one stands for its addition."""

_SBOX, _AND, _KEY, _TITLED = "S-box", "AND", "key", "layer "


def cut_rounds(block: Node, output: Node) -> list[Draft]:
    nodes = [node for node in ancestry([output], [block]) if node.on_data]
    state = _State(block, nodes, kept=[output], lean=False)
    state.advance(nodes, _round_barrier)
    state.settle()
    return [draft for draft in state.drafts if draft != AddConstant(0)]


def cut_schedule(key: Node, round_keys: Sequence[Node]) -> tuple[list[Layer], list[int]]:
    """The layers that yield the round keys in order, and the constant that each yield leaves out."""
    sinks = [apply(Affine(Matrix.identity(node.width)), node) for node in round_keys]
    state = _State(key, ancestry(sinks, [key]), kept=[], lean=True)
    done, constants = {key}, []
    for sink in sinks:
        needed = ancestry([sink], done)
        done.update(needed)
        private = state.serving_only(needed)
        state.advance([node for node in needed if node not in private], _nonlinear_barrier)
        state.settle()
        form = propagate([node for node in needed if node in private], state.live, state.width)[sink]
        state.release(private)
        state.drafts.append(Yield(form.matrix))
        constants.append(form.constant)
    return [draft for draft in state.drafts if not isinstance(draft, Node)], constants


def _nonlinear_barrier(node: Node) -> str:
    return {Lookup: _SBOX, Product: _AND}.get(type(node.operation), "")


def _round_barrier(node: Node) -> str:
    if not isinstance(node.operation, Affine):
        return _nonlinear_barrier(node)
    if not all(source.on_data for source in node.sources):
        return _KEY
    return node.operation.title and _TITLED + node.operation.title


class _State:
    """The values that are still needed, each as an affine form of the state after the last layer."""

    def __init__(self, start: Node, nodes: Iterable[Node], kept: Iterable[Node], lean: bool) -> None:
        """A `lean` state leaves out the bits that are sums of its others."""
        self._lean = lean
        self.live = fields([start])
        self.width = start.width
        self.drafts: list[Draft] = []
        self._readers = Counter(source for node in nodes for source in node.sources) + Counter(kept)

    def advance(self, nodes: Sequence[Node], barrier: Callable[[Node], str]) -> None:
        level: dict[Node, int] = {}
        for node in nodes:
            level[node] = max((level.get(source, 0) for source in node.sources), default=0) + bool(
                barrier(node)
            )

        def turn(node: Node) -> tuple[int, bool, str]:
            return level[node], not barrier(node), barrier(node)

        for (*_, kind), members in groupby(sorted(nodes, key=turn), turn):
            group = list(members)
            if kind == _SBOX:
                self._substitute(group)
            elif kind == _AND:
                self._multiply(group)
            elif kind == _KEY:
                self._add_keys(group)
            elif kind:
                self.settle()
                self._accumulate(group)
                self.settle(kind.removeprefix(_TITLED))
            else:
                self._accumulate(group)

    def settle(self, title: str = "", first: dict[Node, Form] | None = None) -> None:
        """Makes the state the values in `first` and then the live ones, side by side."""
        first = first or {}
        rest = join(self.live.values(), self.width)
        kept = self._independent() if self._lean else range(len(rest.matrix.rows))
        basis = Form(
            Matrix(tuple(rest.matrix.rows[i] for i in kept), self.width), select_bits(rest.constant, kept)
        )
        form = join([*first.values(), basis], self.width)
        widths = [node.width for node in first] + (
            [len(kept)] if self._lean else [node.width for node in self.live]
        )
        self.drafts += [Linear(form.matrix, title, fields=tuple(widths)), AddConstant(form.constant)]

        self.width = len(form.matrix.rows)
        if not self._lean:
            self.live = fields([*first, *self.live])
            return
        span, start = Span(basis.matrix.rows), self.width - len(kept)
        for node, old in self.live.items():
            matrix = Matrix(tuple((span.express(row) or 0) << start for row in old.matrix.rows), self.width)
            self.live[node] = Form(matrix, old.constant ^ matrix(form.constant))
        self.live = {
            node: Form(Matrix(each.matrix.rows, self.width)) for node, each in fields(first).items()
        } | self.live

    def _independent(self) -> list[int]:
        """Those live bits from which the others follow, drawn from the widest values."""
        starts = dict(zip(self.live, accumulate((node.width for node in self.live), initial=0)))
        widest, span = sorted(self.live, key=lambda node: -node.width), Span(())
        bits = (
            (starts[node] + i, row) for node in widest for i, row in enumerate(self.live[node].matrix.rows)
        )
        return sorted(bit for bit, row in bits if span.add(row))

    def serving_only(self, nodes: Sequence[Node]) -> set[Node]:
        """Those affine nodes whose values only the last node needs, and that node."""
        private: set[Node] = set()
        inside: Counter[Node] = Counter()
        for node in reversed(nodes):
            if isinstance(node.operation, Affine) and inside[node] == self._readers[node]:
                private.add(node)
                inside.update(node.sources)
        return private

    def release(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for source in node.sources:
                self._readers[source] -= 1
                if not self._readers[source]:
                    self.live.pop(source, None)

    def _accumulate(self, nodes: Iterable[Node]) -> None:
        """Computes affine nodes. A source that is not part of the state counts as zero."""
        for node in nodes:
            assert isinstance(node.operation, Affine)
            sources = (self.live.get(source) or _zero(source.width, self.width) for source in node.sources)
            self.live[node] = join(sources, self.width).then(node.operation)
            self.release([node])

    def _substitute(self, nodes: Sequence[Node]) -> None:
        arguments = {node: self.live[node.sources[0]] for node in nodes}
        self.release(nodes)
        self.settle(first=arguments)
        lookups = [(node.operation, node.width) for node in nodes if isinstance(node.operation, Lookup)]
        tables = tuple(lookup.applied for lookup, width in lookups for _ in range(width // SBOX_BITS))
        inverted = all(lookup.inverted for lookup, _ in lookups)
        self.drafts.append(Substitute(tables, "Inverse S-box" if inverted else "S-box"))

    def _multiply(self, nodes: Sequence[Node]) -> None:
        """An operand that is not part of the state, a key or a constant, is added to zeros."""
        count = sum(node.width for node in nodes)
        halves, outside = dict[Node, Form](), list[Node]()
        for side, node in product((0, 1), nodes):
            forms = join(
                (self.live.get(each) or _zero(each.width, self.width) for each in node.sources), self.width
            )
            half = Affine(Matrix.selecting(range(side * node.width, (side + 1) * node.width), 2 * node.width))
            halves[apply(half, *node.sources)] = forms.then(half)
            outside += [each for each in node.sources if each not in self.live]
        self.release(nodes)
        self.settle(first=halves)
        if outside:
            self._add_key_parts(list(halves))
        self.drafts.append(Multiply(count))

        rest = {node: form for node, form in self.live.items() if node not in halves}
        self.width -= count
        self.live = {
            node: Form(Matrix(form.matrix.rows, self.width)) for node, form in fields(nodes).items()
        } | {
            node: Form(Matrix(tuple(row >> count for row in form.matrix.rows), self.width), form.constant)
            for node, form in rest.items()
        }

    def _add_keys(self, nodes: Sequence[Node]) -> None:
        """Splits affine nodes into their data part, which joins the state, and one round key."""
        self._accumulate(nodes)
        self.settle()
        self._add_key_parts(nodes)

    def _add_key_parts(self, nodes: Sequence[Node]) -> None:
        keys = fields(
            dict.fromkeys(source for node in nodes for source in node.sources if not source.on_data)
        )
        width = sum(key.width for key in keys)
        parts = dict.fromkeys(self.live, None) | {
            node: node.operation.matrix
            @ join((keys.get(source) or _zero(source.width, width) for source in node.sources), width).matrix
            for node in nodes
            if isinstance(node.operation, Affine)
        }
        whole = join(
            (Form(part) if part else _zero(node.width, width) for node, part in parts.items()), width
        )
        self.drafts.append(apply(Affine(whole.matrix), *keys))


def _zero(width: int, columns: int) -> Form:
    return Form(Matrix((0,) * width, columns))
