"""The subroutines that apply a linear layer, one bit at a time.

For each bit of the result they find the number of a source bit, in a progression or a table. They fetch its
byte, shift that until the bit is in the carry, and shift the carry into the result.
"""

from collections.abc import Callable

from bitslice_gen.strategies.tiny.gather_tables import Encoding, best_encoding, encoded
from bitslice_gen.strategies.tiny.steps import REPLACE, Gather
from bitslice_gen.strategies.tiny.write_subroutines import LoopWriter, Subroutine
from bitslice_gen.words import ir
from bitslice_gen.words.ir import Wide, Word


class GatherWriter(LoopWriter[Gather]):
    def write(self, by_progression: bool, start: int) -> Subroutine:
        """The bits are made from the last to the first. The scratch bytes from `start` on are free."""
        if by_progression and start < self.machine.reach and all(step.stays_in_place for step in self.calls):
            return self._from_a_copy(start)
        out, steps = self.out, self.calls
        source = self._pointer(lambda step: step.source)
        in_place = all(step.target == step.source for step in steps)
        target = source if in_place else self._pointer(lambda step: step.target)
        count, scratch = self._word(lambda step: step.count), out.wide()
        next_bit = (self._by_progression if by_progression else self._by_table)(source)

        result = out.copy(scratch)
        out.emit(ir.Advance(result, start + max(step.count for step in steps)))
        self._collect(result, out.copies([count])[0], next_bit)
        self._combine(out.copy(target), result, count, lambda step: step.keep)
        return self._subroutine(shared=[scratch])

    def _from_a_copy(self, start: int) -> Subroutine:
        """Copying the source first, and not the result afterwards, takes one pointer less."""
        out, target = self.out, self._pointer(lambda step: step.target)
        count, scratch = self._word(lambda step: step.count), out.wide()
        next_bit = self._by_progression(scratch, start)
        copy = out.copy(scratch)
        out.advance(copy, start)
        self._combine(copy, target, out.copies([count])[0], lambda _: REPLACE)
        self._collect(target, count, next_bit)
        return self._subroutine(shared=[scratch])

    def _collect(self, end: Wide, count: Word, next_bit: Callable[[], None]) -> None:
        out = self.out
        with self._each_byte(count):
            byte, again = out.word(), out.label("bit")
            out.emit(ir.Set(byte, 0x80))  # This bit drops out when eight have come in.
            with out.running(8 * out.times):
                out.emit(ir.Label(again))
                next_bit()
                out.emit(ir.ShiftRight(byte, from_carry=True), ir.JumpIfCarry(False, again))
            out.emit(ir.Store(end, byte, -1))

    def _by_progression(self, source: Wide, offset: int = 0) -> Callable[[], None]:
        out = self.out
        found = {step: step.progression for step in self.calls if step.progression}
        index = self._word(lambda step: found[step].start)
        stride = self._word(lambda step: found[step].stride)
        modulus = self._word(lambda step: found[step].modulus)

        def next_bit() -> None:
            value, inside = self._fetch(source, self._eighth(index), offset), out.label("inside")
            (before,) = out.copies([index])
            out.emit(
                ir.Subtract(index, stride),
                ir.JumpIfCarry(False, inside),
                ir.Add(index, modulus),
                ir.Label(inside),
            )
            self._to_carry(value, before)

        return next_bit

    def _by_table(self, source: Wide) -> Callable[[], None]:
        out, calls = self.out, self.calls
        encoding = best_encoding({step.sums for step in calls})
        has_sums = any(len(terms) != 1 for step in calls for terms in step.sums)
        table = self._pointer(lambda step: encoded(step.sums, encoding), in_table=True)
        find_run = self._unpacker(table) if encoding is Encoding.PACKED else None
        index = out.word()
        if find_run:
            out.emit(ir.Set(index, 0))

        def term() -> tuple[Word, Word]:
            """The byte that holds the bit, and the entry. `index` gets the bit's number."""
            entry, byte = out.words(2)
            if find_run:
                find_run()
            if encoding is Encoding.LONG:
                out.emit(ir.Load(byte, table))
            out.emit(ir.Load(entry, table), ir.Add(index, entry) if find_run else ir.Move((index,), (entry,)))
            if encoding is not Encoding.LONG:
                byte = self._eighth(index)
                if has_sums or find_run:  # The top bit of `index` is then no part of the number.
                    out.emit(ir.And(byte, 0xF))
            return self._fetch(source, byte), entry

        def next_bit() -> None:
            self._to_carry(term()[0], index)

        def next_sum() -> None:
            total, again = out.word(), out.label("term")
            out.emit(ir.Set(total, 0))
            with out.running(sum(times * sum(map(len, step.sums)) for step, times in calls.items())):
                out.emit(ir.Label(again))
                value, entry = term()
                self._to_carry(value, index)
                out.emit(ir.AddCarry(total), ir.Add(entry, entry), ir.JumpIfCarry(True, again))
            out.emit(ir.ShiftRight(total))

        return next_sum if has_sums else next_bit

    def _unpacker(self, table: Wide) -> Callable[[], None]:
        """Writes the code that points `table` at the next entry of `Encoding.PACKED`."""
        out, (left, repeats, length), run = self.out, self.out.words(3), self.out.wide(in_table=True)
        out.emit(ir.Set(left, 1), ir.Set(repeats, 1))
        runs = [(row[0], n) for step, n in self.calls.items() for row in encoded(step.sums, Encoding.PACKED)]

        def find_run() -> None:
            within, again = out.label("within"), out.label("again")
            out.emit(ir.Repeat(left, within))
            with out.running(sum(count * times for count, times in runs)):
                out.emit(ir.Repeat(repeats, again))
                with out.running(sum(times for _, times in runs)):
                    out.emit(ir.Load(repeats, table), ir.Load(length, table), ir.Move((run,), (table,)))
                out.emit(ir.Label(again), ir.Move((table, left), (run, length)))
            out.emit(ir.Label(within))

        return find_run

    def _eighth(self, index: Word) -> Word:
        (byte,) = self.out.copies([index])
        self.out.emit(*[ir.ShiftRight(byte)] * 3)
        return byte

    def _fetch(self, source: Wide, byte: Word, offset: int = 0) -> Word:
        value, pointer = self.out.word(), self.out.copy(source)
        self.out.emit(ir.Advance(pointer, byte), ir.Load(value, pointer, 0, offset))
        return value

    def _to_carry(self, value: Word, index: Word) -> None:
        """Shifts a byte until the bit that the low three bits of `index` name has dropped out."""
        out, again = self.out, self.out.label("shift")
        (lane,) = out.copies([index])
        out.emit(ir.Or(lane, 0xF8))
        shifts = (n * (8 - bit % 8) for step, n in self.calls.items() for terms in step.sums for bit in terms)
        with out.running(sum(shifts)):
            out.emit(ir.Label(again), ir.ShiftRight(value), ir.Repeat(lane, again, up=True))
