"""The strategy `bulk`: a word holds one bit of as many blocks as it has lanes, and the state is in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from bitslice_gen.avr import idioms
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.select import LANES
from bitslice_gen.bulk.direction import Direction
from bitslice_gen.bulk.kernel import KernelWriter
from bitslice_gen.bulk.rounds import chain, cut, served
from bitslice_gen.capi import Api, Operation
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.linear import Costs
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Circuits
from bitslice_gen.plan.context import Context
from bitslice_gen.plan.loops import shapes
from bitslice_gen.plan.plan import Plan
from bitslice_gen.plan.schedule import place_schedule
from bitslice_gen.words.buffered import write_buffered_function
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Call, Program, Wide
from bitslice_gen.words.program import write_program

_DEPTHS = (1, 2, 4)
"""The most nonlinear layers in a sweep. More save loads and stores, and take more flash."""


@dataclass(frozen=True)
class BulkPlan:
    directions: tuple[Direction, ...]
    usual_blocks: tuple[tuple[Operation, int], ...]
    keying: Plan
    """The plan of `_init` alone."""
    costs: Costs

    strategy: ClassVar[str] = "bulk"
    secret_lookups: ClassVar[bool] = False

    @property
    def context_bytes(self) -> int | None:
        return self.keying.context_bytes

    def program(self, api: Api, lanes: int, round_keys: Sequence[int]) -> Program:
        """`round_keys` are those of the built-in key, if there is one."""
        keying = write_program(self.keying, api, lanes, round_keys)
        routines, tables = [], dict(keying.tables)
        for direction in self.directions:
            users = {each: blocks for each, blocks in self.usual_blocks if _name(each) == direction.name}
            passes = sum(n if each is Operation.CBC_ENCRYPT else -(-n // lanes) for each, n in users.items())
            name = f"{api.name}__{direction.name}_{lanes}x"
            writer = KernelWriter(Builder(name, lanes, passes), direction, self.costs, round_keys)
            routines.append(writer.routine(f"{name}_table"))
            tables |= {f"{name}_table": writer.table} if writer.table else {}
            for operation, blocks in users.items():
                out = Builder(api.symbol(operation), lanes, 1)
                parameters = write_buffered_function(
                    out, operation, has_context=direction.stored, blocks=lanes,
                    block_words=direction.block_bits // lanes, usual_blocks=blocks,
                    scratch_words=direction.scratch_words, kernel=partial(_call, out, name),
                )  # fmt: skip
                routines.append(out.routine(parameters))
        return replace(keying, routines=(*routines, *keying.routines), tables=tables)

    def __str__(self) -> str:
        strategy, *init = str(self.keying).splitlines()
        return "\n".join([strategy, *map(str, self.directions), *init])


def plans(cipher: LayeredCipher, options: Options, circuits: Circuits, part: Part) -> list[BulkPlan]:
    """A plan for each depth of sweep that makes a difference."""
    costs, stored = idioms.costs(part), options.key is None
    context, chains = Context(), {}
    for name in dict.fromkeys(map(_name, options.usual_blocks)):
        layers = decryption(cipher) if name == Operation.DECRYPT else cipher.rounds
        chains[name] = chain(layers, cipher, circuits, costs)
        if stored:
            context, chains[name] = served(chains[name], context)

    keying = Plan(BulkPlan.strategy, (), None, 0, None, frozenset(), frozenset())
    if stored:
        trace, offset = place_schedule(cipher, LANES, circuits, costs).filling(context)
        keying = replace(keying, init=shapes(trace)[:2][-1], init_offset=offset, context_bytes=context.size)

    def plan(depth: int) -> BulkPlan:
        directions = (
            Direction(name, cut(links, cipher.block_bits, depth), cipher.block_bits, stored)
            for name, links in chains.items()
        )
        return BulkPlan(tuple(directions), tuple(options.usual_blocks.items()), keying, costs)

    return list(dict.fromkeys(map(plan, _DEPTHS)))


def _name(operation: Operation) -> str:
    """The direction in which it runs the cipher."""
    return Operation.DECRYPT if operation.decrypts else Operation.ENCRYPT


def _call(out: Builder, kernel: str, blocks: Wide, scratch: Wide, context: Wide | None) -> None:
    out.emit(Call((), kernel, (blocks, scratch, *filter(None, [context]))))
