"""Numbers the round keys, and splits off the key schedule that yields each distinct one once."""

from collections.abc import Hashable, Iterator, Sequence

from bitslice_gen.description.forms import fields, propagate
from bitslice_gen.description.graph import Affine, Node, ancestry, apply
from bitslice_gen.gf2 import Matrix
from bitslice_gen.layers.cut import Draft, cut_schedule
from bitslice_gen.layers.ir import AddConstant, AddKey, Layer


def split_schedule(drafts: Sequence[Draft], key: Node) -> tuple[list[Layer], list[Layer]]:
    """The rounds and the key schedule. Round keys that differ by a constant become one."""
    drafts = list(_merged(drafts))
    used = [draft for draft in drafts if isinstance(draft, Node)]
    affine = propagate(ancestry(used), fields([key]), key.width)

    def identity(node: Node) -> Hashable:
        return affine[node].matrix if node in affine else node

    def offset(node: Node) -> int:
        return affine[node].constant if node in affine else 0

    distinct: dict[Hashable, tuple[int, Node]] = {}
    for node in used:
        if node not in affine or any(affine[node].matrix.rows):
            distinct.setdefault(identity(node), (len(distinct), node))
    schedule, left_out = cut_schedule(key, [node for _, node in distinct.values()])

    rounds: list[Layer] = []
    for draft in drafts:
        if not isinstance(draft, Node):
            rounds.append(draft)
        elif identity(draft) in distinct:
            number, first = distinct[identity(draft)]
            rounds += [AddKey(number), AddConstant(left_out[number] ^ offset(first) ^ offset(draft))]
        else:
            rounds.append(AddConstant(offset(draft)))
    return rounds, schedule


def _merged(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Sums the keys of each run of additions."""
    total: Node | None = None
    for draft in drafts:
        if isinstance(draft, Node):
            rows = tuple((1 | 1 << draft.width) << i for i in range(draft.width))
            total = apply(Affine(Matrix(rows, 2 * draft.width)), total, draft) if total else draft
            continue
        if total and not isinstance(draft, AddConstant):
            yield total
            total = None
        yield draft
