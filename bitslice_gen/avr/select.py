"""Instruction selection: from the word program to two-operand AVR code on virtual registers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from bitslice_gen.avr.ir import Block, Call, Copy, Item, Label, Return, Routine
from bitslice_gen.avr.isa import ZERO, Address, Pair, Reg, SymbolByte, X, Z, ins
from bitslice_gen.avr.parts import Part
from bitslice_gen.avr.snippets import renamed, side_by_side
from bitslice_gen.words import ir as words

LANES = 8
STATE_WORDS = 16
"""The most words that a subroutine takes or leaves, and that the blocks of one pass may fill."""
WORKING_WORDS = 22
"""The registers that pointers, counters and ZERO leave to the state and its temporaries."""

_SMALL = 64
"""`adiw` and `sbiw` take less than this."""


def select(routine: words.Routine, part: Part) -> Routine:
    selector = Selector(part)
    if routine.exported:
        given = tuple(Reg(24 - 2 * i + half) for i in range(len(routine.parameters)) for half in (0, 1))
        left: tuple[Reg, ...] = ()
    else:
        given, left = _homes(routine.parameters, routine.results)
    blocks = [
        Block("", "", routine.times, (Copy(selector.registers(routine.parameters), given),)),
        *(Block(b.title, b.note, b.times, tuple(selector.code(b.ops))) for b in routine.blocks),
        Block("", "", routine.times, (Copy(left, selector.registers(routine.results)), Return(left))),
    ]
    return Routine(routine.name, routine.exported, given, tuple(blocks))


def _homes(*sides: Sequence[words.Variable]) -> list[tuple[Reg, ...]]:
    """Where subroutines' arguments and results are. All agree, so that calls in a row need no moves."""
    most = max(sum(isinstance(variable, words.Word) for variable in side) for side in sides)
    first = 18 - (8 if most <= 8 else STATE_WORDS)
    return [
        tuple(
            register
            for i, variable in enumerate(side)
            for register in (
                [Reg(first + i)] if isinstance(variable, words.Word) else Z if variable.in_table else X
            )
        )
        for side in sides
    ]


class Selector:
    def __init__(self, part: Part) -> None:
        self._part = part
        self._fresh = map(Reg, count(32))
        self._word: dict[words.Word, Reg] = defaultdict(self._fresh.__next__)
        self._pair: dict[words.Wide, Pair] = defaultdict(lambda: Pair(next(self._fresh), next(self._fresh)))

    def registers(self, variables: Iterable[words.Variable]) -> tuple[Reg, ...]:
        parts = (
            [self._word[each]] if isinstance(each, words.Word) else self._pair[each] for each in variables
        )
        return tuple(register for part in parts for register in part)

    def code(self, ops: Iterable[words.Op]) -> Iterator[Item]:
        for op in ops:
            yield from self._select(op)

    def _select(self, op: words.Op) -> Sequence[Item]:
        word, pair = self._word, self._pair
        match op:
            case words.Apply(results, circuit, arguments):
                snippet = side_by_side(circuit, len(arguments), self._part)
                snippet = renamed(snippet, defaultdict[Reg, Reg](self._fresh.__next__).__getitem__)
                inputs, outputs = self.registers(sum(arguments, ())), self.registers(sum(results, ()))
                return [Copy(snippet.inputs, inputs), *snippet.code, Copy(outputs, snippet.outputs)]
            case words.Move(targets, sources):
                return [Copy(self.registers(targets), self.registers(sources))]
            case words.Set(target, value):
                return [
                    ins("ldi", each, value >> 8 * i & 0xFF) for i, each in enumerate(self.registers([target]))
                ]
            case words.Xor(target, source):
                return [ins("eor", word[target], word[source])]
            case words.And(target, source):
                return [ins("and", word[target], word[source])]
            case words.XorIf(target, source, flags, lane):
                return [ins("sbrc+eor", word[flags], lane, word[target], word[source])]
            case words.Not(target):
                return [ins("com", word[target])]
            case words.Point(pointer, table):
                low, high = pair[pointer]
                return [ins("ldi", low, SymbolByte("lo8", table)), ins("ldi", high, SymbolByte("hi8", table))]
            case words.Page(pointer, table):
                return [ins("ldi", pair[pointer].high, SymbolByte("hi8", table))]
            case words.Index(target, pointer, entry):
                return [
                    Copy((pair[pointer].low,), (word[entry],)),
                    ins("lpm", word[target], Address(pair[pointer])),
                ]
            case words.Load(target, pointer, step, offset):
                mnemonic = "lpm" if pointer.in_table else "ldd" if offset else "ld"
                return [ins(mnemonic, word[target], Address(pair[pointer], step, offset))]
            case words.Store(pointer, source, step, offset):
                return [ins("std" if offset else "st", Address(pair[pointer], step, offset), word[source])]
            case words.Advance(pointer, (low_half, high_half)):
                return [
                    ins("add", pair[pointer].low, word[low_half]),
                    ins("adc", pair[pointer].high, word[high_half]),
                ]
            case words.Advance(pointer, int(distance)):
                return (
                    [ins("adiw", pair[pointer], distance)]
                    if 0 <= distance < _SMALL
                    else self._less(pointer, -distance)
                )
            case words.SetCarry(words.Wide() as amount, bound):
                limit = next(self._fresh)
                return [
                    ins("ldi", limit, bound),
                    ins("cp", limit, pair[amount].low),
                    ins("cpc", ZERO, pair[amount].high),
                ]
            case words.SetCarry():
                return [ins("sec")]
            case words.AddCarry(target):
                return [ins("adc", word[target], ZERO)]
            case words.Show(shown):
                return [ins("holds", word[each]) for each in shown]
            case words.Label(name):
                return [Label(name)]
            case words.Jump(label):
                return [ins("rjmp", label)]
            case words.Take(amount, taken, otherwise):
                return [*self._less(amount, taken), ins("brcs", otherwise)]
            case words.JumpIf(amount, test, label):
                low, high = pair[amount]
                return [
                    ins("cp", low, ZERO),
                    ins("cpc", high, ZERO),
                    ins("breq" if test == "==" else "brne", label),
                ]
            case words.Repeat(counter, label):
                less = (
                    [ins("dec", word[counter])] if isinstance(counter, words.Word) else self._less(counter, 1)
                )
                return [*less, ins("brne", label)]
            case words.Call(results, routine, arguments):
                reads, writes = _homes(arguments, results)
                call = Call(routine, reads, writes)
                return [Copy(reads, self.registers(arguments)), call, Copy(self.registers(results), writes)]
        raise AssertionError(op)

    def _less(self, variable: words.Wide, amount: int) -> list[Item]:
        pair = self._pair[variable]
        if 0 <= amount < _SMALL:
            return [ins("sbiw", pair, amount)]
        return [ins("subi", pair.low, amount & 0xFF), ins("sbci", pair.high, amount >> 8 & 0xFF)]
