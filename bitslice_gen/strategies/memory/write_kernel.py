"""Writes the subroutine that takes a word's worth of blocks through one direction of the cipher."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from bitslice_gen.contract.machine import Machine
from bitslice_gen.strategies.common.fragments import network
from bitslice_gen.strategies.memory.direction import Direction
from bitslice_gen.strategies.memory.sweeps import Summand
from bitslice_gen.strategies.memory.tiles import AddedBits, Task
from bitslice_gen.words import ir
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import Routine, Wide, Word

_SLICE = "Transpose", "word i of the state gets bit i of every block, and lane b is block b"
_UNSLICE = "Transpose back", ""


class _Window(NamedTuple):
    """A copy of a base pointer, moved on by `start`."""

    base: Wide
    pointer: Wide
    start: int


class SweepWriter:
    def __init__(
        self, out: Builder, direction: Direction, machine: Machine, round_keys: Sequence[int]
    ) -> None:
        self._out, self._direction, self._round_keys = out, direction, round_keys
        self._full, self._reach = (1 << out.lanes) - 1, machine.reach
        lanes = range(out.lanes)
        rows = [tuple(1 << out.lanes * word + lane for word in lanes) for lane in lanes]
        self._transposition = network(lanes, rows, machine.linear_costs, thorough=True)
        self._source, self._target, self._cursor = out.wide(), out.wide(), out.wide()
        self._table = out.wide(in_table=True)
        self._ones: Word | None = None
        self._window: _Window | None = None
        self._rows: list[list[int]] = [[] for _ in direction.runs]

    @property
    def table(self) -> tuple[tuple[int, ...], ...]:
        """What the routine reads from flash, with a row for each run that needs any."""
        return tuple(tuple(row) for row in self._rows if row)

    def routine(self, table_name: str) -> Routine:
        """It takes pointers to the blocks, to the scratch words and, if there is one, to the context."""
        out, direction = self._out, self._direction
        blocks, scratch, context = out.wide(), out.wide(), out.wide()
        self._transpose(blocks, scratch, inward=True)
        out.move([self._source, self._target], [scratch, blocks if direction.borrows_blocks else scratch])
        out.advance(self._target, 0 if direction.borrows_blocks else direction.width)
        if direction.stored:
            out.move([self._cursor], [context])
            out.advance(self._cursor, direction.cursors[0] or 0)
        pointing = ir.Point(self._table, table_name)
        out.emit(pointing)
        out.nest(direction.nest, lambda site: self._sweep(site.events))
        self._transpose(self._target if direction.borrows_blocks else blocks, self._source, inward=False)

        routine = out.subroutine([blocks, scratch, context] if direction.stored else [blocks, scratch])
        if self.table:  # Only the finished rounds show whether there is one to point at.
            return routine
        kept = (replace(b, ops=tuple(op for op in b.ops if op is not pointing)) for b in routine.blocks)
        return replace(routine, blocks=tuple(kept))

    def _transpose(self, blocks: Wide, state: Wide, inward: bool) -> None:
        """Each turn takes one word of every block. Blocks are big-endian, so the state runs downward."""
        out, block_words = self._out, self._direction.block_bits // self._out.lanes
        out.begin("")
        column, state = out.copy(blocks), out.copy(state)
        out.emit(ir.Advance(state, self._direction.block_bits))
        with out.repeating(block_words):
            out.begin(*(_SLICE if inward else _UNSLICE))
            packed, sliced = tuple(out.words(out.lanes)), tuple(out.words(out.lanes))
            self._window = _Window(column, column, 0) if block_words * (out.lanes - 1) < self._reach else None
            if inward:
                for block, word in enumerate(packed):
                    self._load(word, column, block * block_words)
                out.emit(ir.Apply((sliced,), self._transposition, (packed,)))
                out.emit(*(ir.Store(state, word, -1) for word in reversed(sliced)))
            else:
                out.emit(*(ir.Load(word, state, -1) for word in reversed(sliced)))
                out.emit(ir.Apply((packed,), self._transposition, (sliced,)))
                for block, word in enumerate(packed):
                    self._store(word, column, block * block_words)
            out.emit(ir.Advance(column, 1))

    def _sweep(self, runs: Sequence[int]) -> None:
        """One piece of code for all these runs."""
        out, tiles = self._out, self._direction.patterns[runs[0]].sweep.tiles
        words: dict[int, Word] = {}
        self._window, self._ones = None, None
        for number, tile in enumerate(tiles, 1):
            out.begin(tile.title or "Copy", f"tile {number} of {len(tiles)}")
            for loads, tasks, stores in tile.groups:
                for address in loads:
                    words[address] = out.word()
                    self._load(words[address], self._source, address)
                if tasks:
                    words |= self._compute(runs, tasks, words)
                for address, value in stores:
                    self._store(words[value], self._target, address)
        out.begin("Exchange the buffers")
        out.move([self._source, self._target], [self._target, self._source])
        if self._direction.stored:
            self._seek(runs)

    def _compute(self, runs: Sequence[int], tasks: Sequence[Task], words: dict[int, Word]) -> dict[int, Word]:
        """Runs tasks of one kind side by side, and returns the word of each result."""
        out, work = self._out, tasks[0].work
        inputs = tuple(tuple(words[value] for value in task.inputs) for task in tasks)
        results = tuple(tuple(out.words(len(task.outputs))) for task in tasks)
        made = list(chain(*results))
        if isinstance(work, AddedBits):
            bits = chain(*(task.work.bits for task in tasks if isinstance(task.work, AddedBits)))
            out.move(made, list(chain(*inputs)))
            self._add(runs, work.addition, dict(zip(bits, made)))
        else:
            out.emit(ir.Apply(results, work, inputs))
        return dict(zip(chain(*(task.outputs for task in tasks)), made))

    def _add(self, runs: Sequence[int], addition: int, targets: dict[int, Word]) -> None:
        """Adds bits of one packed word, each to all the lanes of its target."""
        out, direction, place = self._out, self._direction, min(targets) // self._out.lanes
        summands = [direction.runs[run].summands[addition] for run in runs]
        offset = dict(direction.patterns[runs[0]].key_words[addition]).get(place)
        secret = direction.patterns[runs[0]].key_bits[addition]
        chosen = {}
        for bit, target in targets.items():
            values = {each.constant >> bit & 1 for each in summands}
            if secret >> bit & 1 or len(values) > 1:
                chosen[bit] = target
            elif values == {1}:
                out.emit(ir.Not(target))
        if not chosen:
            return

        mask = sum(1 << bit for bit in chosen)
        packed = [(self._known(each) & mask) >> out.lanes * place for each in summands]
        if offset is None:
            flags = self._operand(runs, packed, public=not secret & mask)
        else:
            flags = out.word()
            self._load(flags, self._cursor, offset)
            if any(packed):
                out.emit(ir.Xor(flags, self._operand(runs, packed)))
        if self._ones is None:
            self._ones = out.word()
            out.emit(ir.Set(self._ones, self._full))
        out.emit(*(ir.XorIf(target, self._ones, flags, bit % out.lanes) for bit, target in chosen.items()))

    def _known(self, summand: Summand) -> int:
        """All of it that is not in the context."""
        if summand.slot and not self._direction.stored:
            return summand.constant ^ self._round_keys[summand.slot.key]
        return summand.constant

    def _operand(self, runs: Sequence[int], values: Sequence[int], public: bool = True) -> Word:
        """A word with one value for each run. Secrets are never compared, lest the size tell of them."""
        word = self._out.word()
        if len(set(values) if public else values) == 1:
            self._out.emit(ir.Set(word, values[0]))
            return word
        pointer = self._table
        if self._direction.stored:  # The cursor wants the same few registers, so this too is a burst.
            pointer, self._window = self._out.copy(pointer), None
        self._out.emit(ir.Load(word, pointer))
        self._out.move([self._table], [pointer])
        for run, value in zip(runs, values):
            self._rows[run].append(value)
        return word

    def _seek(self, runs: Sequence[int]) -> None:
        cursors = self._direction.cursors
        moves = {run: end - (cursors[run] or 0) for run in runs if (end := cursors[run + 1]) is not None}
        usual = next(iter(moves.values()), 0)
        if set(moves.values()) <= {usual}:
            self._out.advance(self._cursor, usual)
            return
        low, high = (
            self._operand(runs, [moves.get(run, usual) >> shift & self._full for run in runs])
            for shift in (0, self._out.lanes)
        )
        self._out.emit(ir.Advance(self._cursor, (low, high)))

    def _load(self, word: Word, base: Wide, address: int) -> None:
        pointer, offset = self._locate(base, address)
        self._out.emit(ir.Load(word, pointer, 0, offset))

    def _store(self, word: Word, base: Wide, address: int) -> None:
        pointer, offset = self._locate(base, address)
        self._out.emit(ir.Store(pointer, word, 0, offset))

    def _locate(self, base: Wide, address: int) -> tuple[Wide, int]:
        """Few registers take an offset, so each burst of accesses goes through its own copy of the base."""
        window = self._window
        if not (window and window.base == base and 0 <= address - window.start < self._reach):
            start = 0 if address < self._reach else address - self._reach // 2
            window = self._window = _Window(base, self._out.copy(base), start)
            self._out.advance(window.pointer, start)
        return window.pointer, address - window.start
