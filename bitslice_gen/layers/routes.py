"""Gathers the moving of bits into routes, the only layers across which the layout may change.

A description slices, joins and reorders freely. Here all those untitled permutations are commuted into
the nearest route, so that every other layer is stated in the coordinates of an S-box layer beside it.
"""

from collections.abc import Sequence
from dataclasses import replace

from bitslice_gen.description.graph import Affine, Node, apply
from bitslice_gen.layers.cut import Draft
from bitslice_gen.layers.ir import AddConstant, Layer, Linear, Multiply, Substitute
from bitslice_gen.support.gf2 import Matrix

PACK, UNPACK = "Pack", "Unpack"


def gather_routes(drafts: Sequence[Draft], block_bits: int) -> list[Draft]:
    """The same function, with a route at each end and at least one between any two nonlinear layers."""
    result: list[Draft] = []
    gap: list[Draft] = [Linear(Matrix.identity(block_bits), PACK, routes=True)]
    width = block_bits
    for draft in drafts:
        if isinstance(draft, Substitute | Multiply):
            result += [*_gathered(gap, width), draft]
            gap, width = [], width - draft.width + draft.results
        else:
            gap.append(draft)
            width = len(draft.matrix.rows) if isinstance(draft, Linear) else width
    # The last round looks like the others if it too ends in the coordinates that packing leads to.
    packing = result[0].matrix if result and isinstance(result[0], Linear) else Matrix.identity(block_bits)
    last = [draft for draft in _gathered([*gap, Linear(packing)], width) if not _is_idle(draft)]
    result += [*last, Linear(_inverse(packing), UNPACK, routes=True)]
    if any(isinstance(draft, Multiply) for draft in result):
        return result
    # Fields matter only to ANDs, and would tell apart layers that do the same.
    return [replace(draft, fields=()) if isinstance(draft, Linear) else draft for draft in result]


def fuse_routes(rounds: Sequence[Layer]) -> list[Layer]:
    """Makes one layer of a route and the mixing beside it. Their product may be cheaper than both."""
    fused: list[Layer] = []
    for layer in rounds:
        last = fused[-1] if fused else None
        if (
            isinstance(last, Linear)
            and isinstance(layer, Linear)
            and last.routes != layer.routes
            and {last.title, layer.title}.isdisjoint({PACK, UNPACK})
        ):
            fused[-1] = _product(last, layer)
        else:
            fused.append(layer)
    return fused


def _product(first: Linear, second: Linear) -> Linear:
    title = " and ".join(filter(None, [first.title, second.title]))
    return Linear(second.matrix @ first.matrix, title, routes=True, fields=second.fields)


def _gathered(gap: Sequence[Draft], width: int) -> list[Draft]:
    gap = [*gap, Linear(Matrix.identity(width))]
    linear = {i: draft for i, draft in enumerate(gap) if isinstance(draft, Linear)}
    moves = [i for i, layer in linear.items() if layer.matrix.is_permutation]
    routes = [i for i, layer in linear.items() if not layer.matrix.inverse() or (layer.title and i in moves)]
    routes = routes or [next((i for i in moves if not linear[i].matrix.is_identity), moves[-1])]

    result: list[Draft] = []
    owed: Matrix | None = None  # The true state is this permutation of the result's.
    for i, draft in enumerate(gap):
        if i in routes:
            route = replace(linear[i], matrix=_after(linear[i].matrix, owed), routes=True)
            if result and isinstance(before := result[-1], Linear) and before.routes and before.title != PACK:
                route = _product(before, route)
                result.pop()
            last = len(result)
            result.append(route)
            owed = None
        elif i in moves:
            owed = _after(linear[i].matrix, owed)
        else:
            result.append(_restated(draft, _inverse(owed)) if owed else draft)
    tail = [_restated(draft, owed) if owed else draft for draft in result[last + 1 :]]
    widths = next((layer.fields for layer in reversed(linear.values()) if layer.fields), ())
    return [
        *result[:last],
        replace(route, matrix=owed @ route.matrix if owed else route.matrix, fields=widths),
        *tail,
    ]


def _restated(draft: Draft, permutation: Matrix) -> Draft:
    """The same step on a state that has gone through `permutation`."""
    match draft:
        case _ if permutation.is_identity:
            return draft
        case Linear(matrix):
            return replace(draft, matrix=permutation @ matrix @ _inverse(permutation))
        case AddConstant(value):
            return AddConstant(permutation(value))
        case _:
            assert isinstance(draft, Node)
            return apply(Affine(permutation), draft)


def _is_idle(draft: Draft) -> bool:
    return isinstance(draft, Linear) and not draft.title and draft.matrix.is_identity


def _after(matrix: Matrix, first: Matrix | None) -> Matrix:
    return matrix @ first if first else matrix


def _inverse(permutation: Matrix) -> Matrix:
    inverse = permutation.inverse()
    assert inverse is not None
    return inverse
