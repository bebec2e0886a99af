"""The shared subroutines: one loop over bytes or bits for each kind of step.

Each is written for the calls that the program makes. An operand on which they all agree is no parameter.
Only a step's own operands decide branches, never what is in memory.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from bitslice_gen.errors import InputError
from bitslice_gen.strategies.tiny.steps import REPLACE, Combine, Constant, Gather, Lookup, Place, Step
from bitslice_gen.strategies.tiny.tables import Rows
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    Advance,
    And,
    Label,
    Linkage,
    Load,
    Point,
    Repeat,
    Routine,
    Set,
    Store,
    Swap,
    Variable,
    Wide,
    Word,
    Xor,
)

Called = Combine | Constant | Gather | Lookup
_Kind = TypeVar("_Kind", bound=Called)
Argument = int | Place | Rows | None
"""A word, an address, a table of the step's own, or the caller's stream of constants."""

NEAR = 64
"""Loads and stores reach less than this far from their pointer."""
_MOST_TABLES = 32


@dataclass(frozen=True)
class Subroutine:
    routine: Routine
    arguments: Mapping[Step, tuple[Argument, ...]]
    table: Rows = ()


class LoopWriter(Generic[_Kind]):
    def __init__(self, out: Builder, calls: Mapping[_Kind, int]) -> None:
        """`calls` says how often each step runs."""
        self.out, self.calls = out, calls
        self.parameters: list[Variable] = []
        self.arguments: dict[_Kind, tuple[Argument, ...]] = dict.fromkeys(calls, ())

    def _combine(self, target: Wide, source: Wide, count: Word, keep_of: Callable[[_Kind], int]) -> None:
        out, keeps = self.out, set(map(keep_of, self.calls))
        keep = self._word(keep_of) if len(keeps) > 1 else None
        with self._each_byte(count):
            new, old = out.words(2)
            out.emit(Load(new, source))
            if keeps != {REPLACE}:
                out.emit(Load(old, target, 0), *[And(old, keep)] if keep else (), Xor(new, old))
            out.emit(Store(target, new))

    @contextmanager
    def _each_byte(self, count: Word) -> Iterator[None]:
        out, again = self.out, self.out.label("byte")
        with out.running(sum(step.count * times for step, times in self.calls.items())):
            out.emit(Label(again))
            yield
            out.emit(Repeat(count, again))

    def _word(self, of: Callable[[_Kind], int]) -> Word:
        word, values = self.out.word(), set(map(of, self.calls))
        if len(values) == 1:
            self.out.emit(Set(word, *values))
        else:
            self._take(word, of)
        return word

    def _pointer(self, of: Callable[[_Kind], Argument], in_table: bool = False) -> Wide:
        self._take(pointer := self.out.wide(in_table), of)
        return pointer

    def _take(self, parameter: Variable, of: Callable[[_Kind], Argument]) -> None:
        self.parameters.append(parameter)
        self.arguments = {step: (*given, of(step)) for step, given in self.arguments.items()}

    def _subroutine(
        self, results: Sequence[Wide] = (), shared: Sequence[Wide] = (), table: Rows = ()
    ) -> Subroutine:
        return Subroutine(
            self.out.subroutine(self.parameters, results, Linkage.LIGHT, shared),
            dict(self.arguments.items()),
            table,
        )


class CombineWriter(LoopWriter[Combine | Constant]):
    def write(self) -> Subroutine:
        sources = {step: step.source if isinstance(step, Combine) else None for step in self.calls}
        streams = None in sources.values()
        target = self._pointer(lambda step: step.target)
        source = self._pointer(sources.__getitem__, streams)
        self._combine(target, source, self._word(lambda step: step.count), lambda step: step.keep)
        return self._subroutine([source] * streams)


class LookupWriter(LoopWriter[Lookup]):
    def write(self) -> Subroutine:
        """The table holds what each S-box XORs into its input, for two S-boxes in each row."""
        out = self.out
        tables = list(dict.fromkeys(step.table for step in self.calls))
        if len(tables) > _MOST_TABLES:
            raise InputError(f"--strategy tiny holds at most {_MOST_TABLES} S-boxes. Use bitslice or auto.")
        # A selector is XORed into the index to find the row, and its lowest bit chooses the half.
        selectors = {table: i // 2 * 16 + i % 2 for i, table in enumerate(tables)}
        indexed = len(tables) > 2
        entries = [0] * (16 * -(-len(tables) // 2))
        for table, selector in selectors.items():
            for x, y in enumerate(table):
                entries[x ^ selector * indexed] |= (x ^ y) << 4 * (selector & 1)

        target, count = self._pointer(lambda step: step.target), self._word(lambda step: step.count)
        which = self._word(lambda step: selectors[step.table]) if len(tables) > 1 else None
        partial = any(step.nibbles != 0xFF for step in self.calls)
        mask = self._word(lambda step: step.nibbles) if partial else None
        with self._each_byte(count):
            value, change, entry = out.word(), out.word(), out.wide(in_table=True)
            out.emit(Load(value, target, 0))
            with out.repeating(2):
                out.emit(Swap(value))
                (index,) = out.copies([value])
                out.emit(And(index, 0xF), *[Xor(index, which)] if which and indexed else ())
                out.emit(Point(entry, f"{out.name}_table"), Advance(entry, index), Load(change, entry, 0))
                out.emit(*[Swap(change, which), And(change, 0xF)] if which else ())
                out.emit(*[Swap(mask), And(change, mask)] if mask else (), Xor(value, change))
            out.emit(Store(target, value))
        rows = tuple(tuple(entries[i : i + 16]) for i in range(0, len(entries), 16))
        return self._subroutine(table=rows)
