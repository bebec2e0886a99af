"""The vperm strategy: a nibble in each byte of a vector, so that `pshufb` both looks up and moves nibbles.

A stage is a sum of terms. Each looks up every nibble in a table that includes part of the linear layer,
gathers the results to where they count, and masks off the bits that do not.
"""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from bitslice_gen.c.code import (
    Call,
    Expression,
    Function,
    Let,
    Names,
    Op,
    Statement,
    Store,
    keyed_sequence,
    op,
    xor_all,
)
from bitslice_gen.c.steps import LIMB_BYTES, Context, Stage, Step, from_memory, limb, to_stages
from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.gf2 import Matrix, ones
from bitslice_gen.layers.ir import Substitute
from bitslice_gen.sbox.tables import Table

_NIBBLES = 16
_PASS: Table = tuple(range(16))
_IDENTITY = 0x8421
_ATTEMPTS = 24


class _Demand(NamedTuple):
    """Output nibble `target` needs `block` times the S-box's result at nibble `source`.

    A block is a 4 by 4 matrix, with a row in each nibble.
    """

    target: int
    source: int
    table: Table
    block: int


@dataclass
class _Term:
    target: int
    source: int
    table: Table
    block: int = 0
    served: dict[int, _Demand] = field(default_factory=dict)

    def admits(self, demand: _Demand) -> bool:
        """A mask can drop rows of the block, so only the rows that both use must agree."""
        shared = _rows_used(self.block) & _rows_used(demand.block)
        return demand.target % _NIBBLES not in self.served and not (self.block ^ demand.block) & shared


@dataclass(frozen=True)
class Shuffles:
    """One direction of a cipher."""

    stages: tuple[tuple[Function, int | None], ...]
    """In order, each with the offset of its round key in the context."""
    vectors: int
    latency: int
    """Estimated cycles for one vector of blocks alone."""
    throughput: int
    """The same where several take turns."""

    def body(self, ways: int) -> tuple[Statement, ...]:
        return keyed_sequence(
            (
                [Call(function.name, (f"s[{way}]", *["k"] * (offset is not None))) for way in range(ways)],
                offset,
            )
            for function, offset in self.stages
        )


def shuffles(directions: Mapping[str, Sequence[Step]], width: int, context: Context) -> dict[str, Shuffles]:
    names: Names[Stage] = Names("shuffle")
    result = {}
    for direction, steps in directions.items():
        staged = list(to_stages(from_memory(steps, width), width))
        bodies = [_body(stage) for stage, _ in staged]
        result[direction] = Shuffles(
            tuple(
                (Function(names(stage), stage.title, body), context.offsets[add] if add else None)
                for (stage, add), body in zip(staged, bodies)
            ),
            vectors=max(-(-stage.width // (_NIBBLES * SBOX_BITS)) for stage, _ in staged),
            latency=round(sum(_cycles(body) + 4 for body in bodies)),
            throughput=round(sum(map(_cycles, bodies))),
        )
    return result


@cache
def _body(stage: Stage) -> tuple[Statement, ...]:
    tables = stage.nonlinear.tables if isinstance(stage.nonlinear, Substitute) else ()
    demands = list(_demands(stage.matrix, tables))
    chance = random.Random(0)
    candidates = []
    for attempt in range(_ATTEMPTS):
        wanted = list(_over_basis(demands, chance)) if attempt % 2 else demands
        candidates.append(_statements(_cover(wanted), stage))
        if not attempt % 2 and attempt:
            chance.shuffle(demands)
            demands.sort(key=lambda demand: demand.target)
    return min(candidates, key=_cycles)


def _demands(matrix: Matrix, tables: Sequence[Table]) -> Iterator[_Demand]:
    for target in range(-(-len(matrix.rows) // SBOX_BITS)):
        rows = matrix.rows[SBOX_BITS * target :][:SBOX_BITS]
        for source in sorted({bit // SBOX_BITS for row in rows for bit in ones(row)}):
            block = sum(limb(row, source, SBOX_BITS) << SBOX_BITS * i for i, row in enumerate(rows))
            yield _Demand(target, source, tables[source] if source < len(tables) else _PASS, block)


def _over_basis(demands: Sequence[_Demand], chance: random.Random) -> Iterator[_Demand]:
    """Splits each block over a random basis. The constants of an MDS matrix then need only four tables."""
    blocks = sorted({demand.block for demand in demands})
    chance.shuffle(blocks)
    sums: dict[int, tuple[int, ...]] = {0: ()}
    for block in blocks:
        if block not in sums and len(sums) < 1 << SBOX_BITS:
            sums |= {total ^ block: (*parts, block) for total, parts in sums.items()}
    for demand in demands:
        yield from (demand._replace(block=part) for part in sums.get(demand.block, [demand.block]))


def _cover(demands: Iterable[_Demand]) -> list[_Term]:
    groups: dict[tuple[int, int, Table], list[_Term]] = {}
    for demand in demands:
        group = demand.target // _NIBBLES, demand.source // _NIBBLES, demand.table
        terms = groups.setdefault(group, [])
        fitting = [term for term in terms if term.admits(demand)]
        term = min(fitting, key=lambda term: (demand.block & ~term.block).bit_count(), default=_Term(*group))
        terms += [] if fitting else [term]
        term.block |= demand.block
        term.served[demand.target % _NIBBLES] = demand
    return [term for terms in groups.values() for term in terms]


def _statements(terms: Sequence[_Term], stage: Stage) -> tuple[Statement, ...]:
    looked_up: Names[Expression] = Names("u")
    sums: list[list[Expression]] = [[] for _ in range(-(-len(stage.matrix.rows) // (_NIBBLES * SBOX_BITS)))]
    for position, index in enumerate(stage.added_limbs):
        sums[index].append(op("ROUND_KEY", f"k + {LIMB_BYTES * position}"))
    for term in terms:
        # Rows of the identity need no table of their own: the mask picks them.
        block = _IDENTITY if not term.block & ~_IDENTITY else term.block
        matrix = Matrix(tuple(limb(block, row, SBOX_BITS) for row in range(SBOX_BITS)), SBOX_BITS)
        table = tuple(map(matrix, term.table))
        value: Expression = f"s[{term.source}]"
        if table != _PASS:
            value = looked_up(op("SHUFFLE", op("BYTES", *table), value))
        sums[term.target].append(_gathered(value, term, block))
    totals = [xor_all(each, "ZERO") for each in sums]
    return (
        *(Let(name, value) for value, name in looked_up.given.items()),
        *(Let(f"v{index}", total) for index, total in enumerate(totals)),
        *(Store(f"s[{index}]", f"v{index}") for index in range(len(totals))),
    )


def _gathered(value: Expression, term: _Term, block: int) -> Expression:
    served = [term.served.get(target) for target in range(_NIBBLES)]
    moves = any(demand.source % _NIBBLES != target for target, demand in term.served.items())
    if moves:
        value = op(
            "SHUFFLE", value, op("BYTES", *(each.source % _NIBBLES if each else -1 for each in served))
        )
    if all(demand.block == block if demand else moves for demand in served):
        return value
    masks = (
        sum(1 << row for row in range(SBOX_BITS) if each and limb(each.block, row, SBOX_BITS))
        for each in served
    )
    return op("and", value, op("BYTES", *masks))


@cache
def _rows_used(block: int) -> int:
    return sum(0xF << SBOX_BITS * row for row in range(SBOX_BITS) if limb(block, row, SBOX_BITS))


def _cycles(body: Iterable[Statement]) -> float:
    """A core runs about two shuffles a cycle, and as much plain logic beside them."""

    def cost(value: Expression) -> float:
        if not isinstance(value, Op) or value.name == "BYTES":
            return 0
        return (0.4 if value.name == "SHUFFLE" else 0.25) + sum(map(cost, value.operands))

    return sum(cost(statement.value) for statement in body if isinstance(statement, Let))
