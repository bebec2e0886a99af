"""Writes routines as expressions: each operation leaves its result in a fresh word."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

from bitslice_gen.sbox.circuit import Circuit
from bitslice_gen.sbox.tables import to_hex
from bitslice_gen.strategies.host.steps import LIMB_BITS
from bitslice_gen.strategies.memory.gates import Gates
from bitslice_gen.words import ir
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Cell, Linkage, Pointer, Routine, Variable, Wide, Word
from bitslice_gen.words.loops import Site, rolled

_Key = TypeVar("_Key", bound=Hashable)


@dataclass
class Names(Generic[_Key]):
    """Numbers distinct things in the order in which they are met."""

    stem: str
    given: dict[_Key, str] = field(default_factory=dict)

    def __call__(self, thing: _Key) -> str:
        return self.given.setdefault(thing, f"{self.stem}{len(self.given) + 1}")


class Invoke(NamedTuple):
    """A call whose arguments are pointers, each with a distance."""

    routine: str
    places: tuple[tuple[Pointer, int], ...]
    linkage: Linkage


class CallGroup(NamedTuple):
    calls: tuple[Invoke, ...]
    offset: int | None
    """Where they need the cursor, if they read keys."""


class Expressions(Builder):
    def __init__(self, name: str, title: str) -> None:
        super().__init__(name, LIMB_BITS, 1)
        self._title = title

    def finish(
        self, parameters: Sequence[Variable], linkage: Linkage, results: Sequence[Word] = ()
    ) -> Routine:
        """One that is not `FOREIGN` is meant to be inlined."""
        return replace(self.subroutine(parameters, results, linkage), title=self._title)

    def pointer(self, name: str, cell: Cell = Cell.WORD, writes: bool = False) -> Pointer:
        return Pointer(self.wide().number, name=name, cell=cell, writes=writes)

    def constant(self, value: int) -> Word:
        self.emit(ir.Set(word := self.word(), value))
        return word

    def changed(self, word: Word, operation: Callable[..., ir.Op], *operands: Word | int) -> Word:
        (result,) = self.copies([word])
        self.emit(operation(result, *operands))
        return result

    def sum(self, terms: Sequence[Word]) -> Word:
        """A balanced tree, for the shortest path."""
        if len(terms) <= 1:
            return terms[0] if terms else self.constant(0)
        half = len(terms) // 2
        return self.changed(self.sum(terms[:half]), ir.Xor, self.sum(terms[half:]))

    def load(self, pointer: Pointer, offset: int) -> Word:
        self.emit(ir.Load(word := self.word(), pointer, 0, offset))
        return word

    def store(self, pointer: Pointer, offset: int, word: Word) -> None:
        self.emit(ir.Store(pointer, word, 0, offset))

    def index(self, table: Wide, entry: Word) -> Word:
        self.emit(ir.Index(word := self.word(), table, entry))
        return word

    def apply(self, circuit: Circuit, inputs: Sequence[Word]) -> list[Word]:
        results = self.words(len(circuit.outputs))
        self.emit(ir.Apply((tuple(results),), circuit, (tuple(inputs),)))
        return results

    def call(self, routine: str, gates: Gates, inputs: Sequence[Word]) -> list[Word]:
        results = self.words(len(gates.circuit.outputs))
        self.emit(ir.Call(tuple(results), routine, tuple(inputs)))
        return results

    def calls(self, cursor: Pointer, groups: Iterable[CallGroup]) -> None:
        """Each group after a move of the cursor, all rolled into loops."""
        steps: list[int | tuple[Invoke, ...]] = []
        at = 0
        for invoked, offset in groups:
            if offset is not None and offset != at:
                steps.append(offset - at)
                at = offset
            steps.append(invoked)

        def write(site: Site[int | tuple[Invoke, ...]]) -> None:
            if isinstance(site.step, int):
                self.emit(ir.Advance(cursor, site.step))
                return
            for routine, places, linkage in site.step:
                self.emit(ir.Call((), routine, tuple(self._beyond(*place) for place in places), linkage))

        self.nest(rolled(steps), write)

    def _beyond(self, pointer: Pointer, distance: int) -> Pointer:
        if not distance:
            return pointer
        moved = self.pointer(pointer.name, pointer.cell, pointer.writes)
        self.move([moved], [pointer])
        self.emit(ir.Advance(moved, distance))
        return moved


def circuit_routine(name: str, gates: Gates, instead: Circuit | None = None) -> Routine:
    """`instead` is another circuit for the same function."""
    own, table = gates
    circuit = instead or own
    title = f"S-box {to_hex(table)}" if table else "Part of a layer"
    if own.input_mask or own.output_mask:
        title += f" with input ^ {own.input_mask:X} and output ^ {own.output_mask:X}"
    size = "1 gate" if len(circuit.gates) == 1 else f"{len(circuit.gates)} gates"
    out = Expressions(name, f"{title}, in {size}")
    inputs = out.words(circuit.inputs)
    return out.finish(inputs, Linkage.STATE, out.apply(circuit, inputs))
