"""The shared subroutines: one loop over bytes or bits for each kind of step.

Each is written for the calls that the program makes. An operand on which they all agree is no parameter.
Only a step's own operands decide branches, never what is in memory.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bitslice_gen.errors import InputError
from bitslice_gen.tiny.steps import REPLACE, Combine, Constant, Gather, Lookup, Place
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    Add,
    AddCarry,
    Advance,
    And,
    JumpIfCarry,
    Label,
    Linkage,
    Load,
    Or,
    Point,
    Repeat,
    Routine,
    Set,
    ShiftRight,
    Store,
    Subtract,
    Swap,
    Variable,
    Wide,
    Word,
    Xor,
)

Called = Combine | Constant | Gather | Lookup
Rows = tuple[tuple[int, ...], ...]
Argument = int | Place | Rows | None
"""A word, an address, a table of the step's own, or the caller's stream of constants."""

_SHORT_INDEX = 128
"""Below this, a bit's number and a flag fit one byte."""
_MOST_TABLES = 32


@dataclass(frozen=True)
class Subroutine:
    routine: Routine
    arguments: Mapping[Called, tuple[Argument, ...]]
    table: Rows = ()


class LoopWriter:
    def __init__(self, out: Builder, calls: Mapping[Called, int]) -> None:
        """`calls` says how often each step runs."""
        self.out, self.calls = out, calls
        self.parameters: list[Variable] = []
        self.arguments: dict[Called, tuple[Argument, ...]] = dict.fromkeys(calls, ())

    def combine(self) -> Subroutine:
        """Serves `Combine`, or `Constant`."""
        sources = {step: step.source if isinstance(step, Combine) else None for step in self.calls}
        streams = None in sources.values()
        target = self._pointer(lambda step: step.target)
        source = self._pointer(sources.__getitem__, streams)
        self._combine(target, source, self._word(lambda step: step.count))
        return self._subroutine([source] * streams)

    def lookup(self) -> Subroutine:
        """The table holds what each S-box XORs into its input, for two S-boxes in each row."""
        out = self.out
        numbered = {step: step.table for step in self.calls if isinstance(step, Lookup)}
        masks = {step: step.nibbles for step in numbered}
        tables = list(dict.fromkeys(numbered.values()))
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
        which = self._word(lambda step: selectors[numbered[step]]) if len(tables) > 1 else None
        mask = self._word(masks.__getitem__) if set(masks.values()) != {0xFF} else None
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

    def gather(self, by_progression: bool, start: int) -> Subroutine:
        """Collects the bits in the scratch bytes from `start` on, the last bit first."""
        out, steps = self.out, {step: step for step in self.calls if isinstance(step, Gather)}
        source = self._pointer(lambda step: steps[step].source)
        in_place = all(step.target == step.source for step in steps.values())
        target = source if in_place else self._pointer(lambda step: step.target)
        count, scratch = self._word(lambda step: step.count), out.wide()
        next_bit = (self._by_progression if by_progression else self._by_table)(steps, source)

        result = out.copy(scratch)
        out.emit(Advance(result, start + max(step.count for step in steps)))
        with self._each_byte(out.copies([count])[0]):
            byte, again = out.word(), out.label("bit")
            out.emit(Set(byte, 0x80))  # This bit drops out when eight have come in.
            with out.running(8 * out.times):
                out.emit(Label(again))
                next_bit()
                out.emit(ShiftRight(byte, from_carry=True), JumpIfCarry(False, again))
            out.emit(Store(result, byte, -1))
        self._combine(out.copy(target), result, count)
        return self._subroutine(shared=[scratch])

    def _by_progression(self, steps: Mapping[Called, Gather], source: Wide) -> Callable[[], None]:
        out = self.out
        found = {step: gather.progression for step, gather in steps.items() if gather.progression}
        index = self._word(lambda step: found[step].start)
        stride = self._word(lambda step: found[step].stride)
        modulus = self._word(lambda step: found[step].modulus)

        def next_bit() -> None:
            value, inside = self._fetch(source, self._eighth(index)), out.label("inside")
            (lane,) = out.copies([index])
            out.emit(Subtract(index, stride), JumpIfCarry(False, inside), Add(index, modulus), Label(inside))
            self._to_carry(value, lane, steps)

        return next_bit

    def _by_table(self, steps: Mapping[Called, Gather], source: Wide) -> Callable[[], None]:
        """An entry is a bit's number, with 0x80 if more terms follow. A long one has its byte in front."""
        out = self.out
        long = any(bit >= _SHORT_INDEX for step in steps.values() for terms in step.sums for bit in terms)
        has_sums = any(len(terms) != 1 for step in steps.values() for terms in step.sums)

        def entries(terms: tuple[int, ...]) -> Iterator[int]:
            for i, bit in enumerate(terms):
                more = 0x80 * (i + 1 < len(terms))
                yield from (bit // 8, bit % 8 | more) if long else (bit | more,)

        def rows(step: Called) -> Rows:
            sums = _nonempty(steps[step])
            return tuple(sum(map(tuple, map(entries, sums[i : i + 8])), ()) for i in range(0, len(sums), 8))

        table = self._pointer(rows, in_table=True)

        def term() -> tuple[Word, Word]:
            entry, byte = out.words(2)
            out.emit(*[Load(byte, table)] * long, Load(entry, table))
            if not long:
                byte = self._eighth(entry)
                out.emit(*[And(byte, 0xF)] * has_sums)
            return self._fetch(source, byte), entry

        def next_sum() -> None:
            total, again = out.word(), out.label("term")
            out.emit(Set(total, 0))
            with out.running(
                sum(n * sum(map(len, _nonempty(steps[step]))) for step, n in self.calls.items())
            ):
                out.emit(Label(again))
                value, entry = term()
                self._to_carry(value, out.copies([entry])[0], steps)
                out.emit(AddCarry(total), Add(entry, entry), JumpIfCarry(True, again))
            out.emit(ShiftRight(total))

        return next_sum if has_sums else lambda: self._to_carry(*term(), steps)

    def _eighth(self, index: Word) -> Word:
        (byte,) = self.out.copies([index])
        self.out.emit(*[ShiftRight(byte)] * 3)
        return byte

    def _fetch(self, source: Wide, byte: Word) -> Word:
        value, pointer = self.out.word(), self.out.copy(source)
        self.out.emit(Advance(pointer, byte), Load(value, pointer, 0))
        return value

    def _to_carry(self, value: Word, index: Word, steps: Mapping[Called, Gather]) -> None:
        """Shifts a byte until the bit that the low three bits of `index` name has dropped out."""
        out, again = self.out, self.out.label("shift")
        shifts = {
            step: sum(8 - bit % 8 for terms in _nonempty(each) for bit in terms)
            for step, each in steps.items()
        }
        out.emit(Or(index, 0xF8))
        with out.running(sum(n * shifts[step] for step, n in self.calls.items())):
            out.emit(Label(again), ShiftRight(value), Repeat(index, again, up=True))

    def _combine(self, target: Wide, source: Wide, count: Word) -> None:
        out, keeps = self.out, {step: step.keep for step in self.calls if not isinstance(step, Lookup)}
        keep = self._word(keeps.__getitem__) if len(set(keeps.values())) > 1 else None
        with self._each_byte(count):
            new, old = out.words(2)
            out.emit(Load(new, source))
            if set(keeps.values()) != {REPLACE}:
                out.emit(Load(old, target, 0), *[And(old, keep)] if keep else (), Xor(new, old))
            out.emit(Store(target, new))

    @contextmanager
    def _each_byte(self, count: Word) -> Iterator[None]:
        out, again = self.out, self.out.label("byte")
        with out.running(sum(step.count * times for step, times in self.calls.items())):
            out.emit(Label(again))
            yield
            out.emit(Repeat(count, again))

    def _word(self, of: Callable[[Called], int]) -> Word:
        word, values = self.out.word(), set(map(of, self.calls))
        if len(values) == 1:
            self.out.emit(Set(word, *values))
        else:
            self._take(word, of)
        return word

    def _pointer(self, of: Callable[[Called], Argument], in_table: bool = False) -> Wide:
        self._take(pointer := self.out.wide(in_table), of)
        return pointer

    def _take(self, parameter: Variable, of: Callable[[Called], Argument]) -> None:
        self.parameters.append(parameter)
        self.arguments = {step: (*given, of(step)) for step, given in self.arguments.items()}

    def _subroutine(
        self, results: Sequence[Wide] = (), shared: Sequence[Wide] = (), table: Rows = ()
    ) -> Subroutine:
        return Subroutine(
            self.out.subroutine(self.parameters, results, Linkage.LIGHT, shared), self.arguments, table
        )


def _nonempty(step: Gather) -> list[tuple[int, ...]]:
    """Zero is the sum of a bit and itself."""
    return [terms or (7, 7) for terms in step.sums]
