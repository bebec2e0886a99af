"""The bitsliced routines. Word 8i + j of a buffer holds bit j of byte i of a block in each lane."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from bitslice_gen.strategies.host.circuits import Gates
from bitslice_gen.strategies.host.cut import PIECE_BITS, Pass, Place
from bitslice_gen.strategies.host.passes import Ordered, Output, Wire
from bitslice_gen.strategies.host.sliced import Direction, Sliced
from bitslice_gen.strategies.host.values import Invoke, Names, Run, Values, circuit_routine
from bitslice_gen.words.ir import (
    Advance,
    And,
    Cell,
    Linkage,
    Not,
    Pointer,
    Program,
    Reserve,
    Routine,
    Shift,
    Subtract,
    Word,
    Xor,
)


@dataclass(frozen=True)
class Slices:
    """The passes call the circuits of either kind by the same names."""

    circuits: Program
    ternary: Program
    names: Mapping[Gates, str]
    one_key: Program
    """`encrypt_passes(s, k)` and its inverse. On vectors `k` has the masks, and otherwise the context."""
    many_keys: Program
    """`encrypt_passes_keys(s, tape, k)` and its inverse, where `k` has each mask's place on the tape."""


def write_slices(plan: Sliced) -> Slices:
    writer = _Writer(plan)
    if plan.vectors:
        one_key = writer.program("", lambda out: [out.pointer("k", Cell.MASK)])
    else:
        one_key = writer.program("", lambda out: [out.pointer("k")], frugal=True)
    many_keys = Program(())
    if any(each.tape for each in plan.directions.values()):
        many_keys = writer.program("_keys", lambda out: [out.pointer("tape"), out.pointer("k", Cell.PLACE)])
    for gates in plan.tape_kinds:
        writer.name(gates)
    names = writer.sboxes.given | writer.mixes.given
    return Slices(
        Program(tuple(circuit_routine(name, gates) for gates, name in names.items())),
        Program(
            tuple(circuit_routine(name, gates, plan.ternary.get(gates)) for gates, name in names.items())
        ),
        names,
        one_key,
        many_keys,
    )


_Keys = Callable[[Values], list[Pointer]]
"""Makes the parameters through which a pass finds its masks. The last is a cursor."""


class _Writer:
    def __init__(self, plan: Sliced) -> None:
        self.plan = plan
        self.sboxes, self.mixes, self.passes = Names[Gates]("sbox"), Names[Gates]("mix"), Names[Pass]("pass")

    def name(self, gates: Gates) -> str:
        return (self.sboxes if gates.sbox else self.mixes)(gates)

    def program(self, suffix: str, keys: _Keys, frugal: bool = False) -> Program:
        directions = self.plan.directions
        passes = {code: ordered for each in directions.values() for code, ordered in each.passes.items()}
        routines = [self._pass(suffix, code, ordered, keys) for code, ordered in passes.items()]
        for name, each in directions.items():
            routines.append(self._spreading(name, each) if frugal else self._passes(name, suffix, each, keys))
        return Program((*[_spread()] * frugal, *routines))

    def _passes(self, name: str, suffix: str, direction: Direction, keys: _Keys) -> Routine:
        out = Values(f"{name}_passes{suffix}", "All rounds")
        s, pointers = out.pointer("s", writes=True), keys(out)
        runs, offset = [], 0
        for number, visit in enumerate(direction.visits):
            runs.append(Run((self._invoke(suffix, direction, number, s, pointers),), offset))
            offset += PIECE_BITS * len(visit.pieces)
        out.calls(pointers[-1], runs)
        return out.finish([s, *pointers], Linkage.FOREIGN)

    def _spreading(self, name: str, direction: Direction) -> Routine:
        """To spare the stack, it spreads the masks of just one pass at a time."""
        out = Values(f"{name}_passes", "All rounds")
        s, k, masks = (
            out.pointer("s", writes=True),
            out.pointer("k", Cell.BYTE),
            out.pointer("masks", writes=True),
        )

        def runs() -> Iterator[Run]:
            for number, visit in enumerate(direction.visits):
                offsets = [direction.context.offset(piece.add, piece.start) for piece in visit.pieces]
                spreads = [
                    Invoke("spread", ((masks, PIECE_BITS * i), (k, offset - min(offsets))), Linkage.LIGHT)
                    for i, offset in enumerate(offsets)
                ]
                call = self._invoke("", direction, number, s, [masks])
                yield Run((*spreads, call), min(offsets, default=None))

        out.emit(Reserve(masks, PIECE_BITS * max(len(visit.pieces) for visit in direction.visits)))
        out.calls(k, runs())
        return out.finish([s, k], Linkage.FOREIGN)

    def _invoke(
        self, suffix: str, direction: Direction, number: int, s: Pointer, keys: list[Pointer]
    ) -> Invoke:
        code = direction.visits[number].code
        buffers = ((s, direction.buffer(number + 1 - age)) for age in range(2 + code.looks_back))
        places = (*buffers, *((pointer, 0) for pointer in keys if code.is_keyed))
        return Invoke(self.passes(code) + suffix, places, Linkage.FOREIGN)

    def _pass(self, suffix: str, code: Pass, ordered: Ordered, keys: _Keys) -> Routine:
        out = Values(self.passes(code) + suffix, code.title)
        fresh, buffers = out.pointer("out", writes=True), [out.pointer("in"), out.pointer("old")]
        *tape, k = keys(out)
        results: dict[int, list[Word]] = {}

        @cache
        def read(wire: Wire) -> Word:
            match wire.origin:
                case Place(age, address):
                    word = out.load(buffers[age], address)
                case Output(node, bit):
                    word = results[node][bit]
                case None:
                    word = out.constant(0)
            word = out.changed(word, Not) if wire.inverted else word
            for offset in wire.masks:
                mask = out.load(k, offset)
                word = out.changed(word, Xor, out.index(tape[0], mask) if tape else mask)
            return word

        for number, (work, wires) in ordered.nodes.items():
            inputs = list(map(read, wires))
            if isinstance(work, int):
                out.store(fresh, work, *inputs)
            elif len(work.circuit.gates) == 1 and not work.sbox:
                results[number] = out.apply(work.circuit, inputs)
            else:
                results[number] = out.call(self.name(work), work, inputs)
        parameters = [fresh, *buffers[: 1 + code.looks_back], *[*tape, k] * code.is_keyed]
        return out.finish(parameters, Linkage.FOREIGN)


def _spread() -> Routine:
    out = Values(
        "spread", "One key is the same in every lane: each of 32 bits becomes a word of zeros or of ones"
    )
    masks, k = out.pointer("masks", writes=True), out.pointer("k", Cell.BYTE)
    with out.repeating(PIECE_BITS // 8):
        byte = out.load(k, 0)
        for bit in range(8):
            lowest = out.changed(out.changed(byte, Shift, -bit), And, 1)
            out.store(masks, bit, out.changed(out.constant(0), Subtract, lowest))
        out.emit(Advance(masks, 8), Advance(k, 1))
    return out.finish([masks, k], Linkage.LIGHT)
