"""Numbers the round keys, and splits off the key schedule that yields each distinct one once."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from bitslice_gen.description.cipher import Cipher
from bitslice_gen.description.forms import Form, fields, propagate
from bitslice_gen.description.graph import Affine, Node, ancestry, apply
from bitslice_gen.layers.cut import Draft, cut_schedule
from bitslice_gen.layers.ir import AddConstant, AddKey, Layer
from bitslice_gen.support.gf2 import Matrix


class _RoundKey(NamedTuple):
    identity: Hashable
    """The same for round keys that differ by a constant. None if it is only a constant."""
    offset: int
    ready: int
    """When the description has computed all that it needs."""


def split_schedule(
    directions: Sequence[Sequence[Draft]], cipher: Cipher
) -> tuple[list[list[Layer]], list[Layer]]:
    """The rounds of each direction, and the key schedule that serves them all."""
    directions = [list(_merged(drafts)) for drafts in directions]
    used = [draft for drafts in directions for draft in drafts if isinstance(draft, Node)]
    needed = ancestry(used)
    affine = propagate(needed, fields([cipher.key]), cipher.key.width)
    # A solved decryption has gates of its own on the key: those of the rounds that no bit of data reaches.
    described = {*cipher.nodes, *(node for node in needed if not isinstance(node.operation, Affine))}
    keys = {node: _examined(node, affine.get(node), described) for node in used}

    distinct: dict[Hashable, tuple[int, Node]] = {}
    for node in sorted(keys, key=lambda node: keys[node].ready):
        if keys[node].identity is not None:
            distinct.setdefault(keys[node].identity, (len(distinct), node))
    schedule, left_out = cut_schedule(cipher.key, [node for _, node in distinct.values()])

    def numbered(draft: Draft) -> list[Layer]:
        if not isinstance(draft, Node):
            return [draft]
        if keys[draft].identity is None:
            return [AddConstant(keys[draft].offset)]
        number, first = distinct[keys[draft].identity]
        return [AddKey(number), AddConstant(left_out[number] ^ keys[first].offset ^ keys[draft].offset)]

    return [[layer for draft in drafts for layer in numbered(draft)] for drafts in directions], schedule


def _examined(node: Node, of_the_key: Form | None, described: set[Node]) -> _RoundKey:
    added = ancestry([node], described)
    sources = sorted(
        {each for part in added for each in part.sources} & described, key=lambda each: each.serial
    )
    form = of_the_key or propagate(added, fields(sources), sum(each.width for each in sources))[node]
    identity = (form.matrix, *([] if of_the_key else sources)) if any(form.matrix.rows) else None
    return _RoundKey(identity, form.constant, sources[-1].serial if sources else 0)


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
