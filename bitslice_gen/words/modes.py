"""The modes of operation: an exported function around a kernel that takes its blocks in registers.

Only counts decide branches. A pass always runs the whole kernel, and one with fewer blocks than that
holds drops the other results.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bitslice_gen.contract.capi import Operation
from bitslice_gen.support.hashing import hashed_once
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    AddCarry,
    Advance,
    Jump,
    JumpIf,
    Label,
    Load,
    Set,
    SetCarry,
    Store,
    Take,
    Wide,
    Word,
    Xor,
)

_Rounds = Callable[[list[Word], Wide | None], list[Word]]
"""Writes the rounds, given the blocks in their natural layout and a cursor into the context."""


@hashed_once
@dataclass(frozen=True)
class Mode:
    """One exported function: a mode of operation around a kernel."""

    operation: Operation
    usual_blocks: int
    """The blocks in the call whose cycles count."""
    blocks: int
    """The blocks in one pass of the kernel."""
    block_words: int
    key_offset: int | None
    """Where in the context the kernel starts to read. None if the key is built in."""
    stride: int | None = None
    """A loop XORs the results into memory, this many words at a time. Without it they are all spelled out."""
    counter_loop: bool = False
    """A loop advances the counter in memory."""

    @property
    def passes(self) -> int:
        return self.operation.passes(self.usual_blocks, self.blocks)

    @property
    def forms(self) -> list["Mode"]:
        """The ways to write it, which trade cycles for flash."""
        is_ctr = self.operation is Operation.CTR
        if not (is_ctr or self.operation is Operation.CBC_DECRYPT):
            return [self]
        words = self.block_words * (self.blocks if is_ctr else 1)
        strides = [None, *(stride for stride in range(1, words) if words % stride == 0)]
        return [
            replace(self, stride=stride, counter_loop=counter_loop)
            for stride in strides
            for counter_loop in ((False, True) if is_ctr else (False,))
        ]

    def __str__(self) -> str:
        loops = [f"{self.stride} words at a time"] if self.stride else []
        loops += ["counter in a loop"] if self.counter_loop else []
        return self.operation + (f" ({', '.join(loops)})" if loops else "")


def write_function(out: Builder, mode: Mode, kernel: _Rounds) -> tuple[Wide, ...]:
    """Returns the function's parameters."""
    context = None if mode.key_offset is None else out.wide()
    writer = _Writer(out, mode, kernel, context, out.wide(), out.wide(), out.wide(), out.label("done"))
    match mode.operation:
        case Operation.ENCRYPT | Operation.DECRYPT:
            writer.in_parallel(writer.store)
        case Operation.CBC_DECRYPT:
            writer.in_parallel(writer.unchain)
        case Operation.CBC_ENCRYPT:
            writer.cbc_encrypt()
        case Operation.CTR:
            writer.ctr()
    chain = (writer.chain,) if mode.operation.chain else ()
    return (*((context,) if context else ()), *chain, writer.data, writer.count)


@dataclass(frozen=True)
class _Writer:
    """Here a block is a list of words in the order of memory: the most significant first."""

    out: Builder
    mode: Mode
    kernel: _Rounds
    context: Wide | None
    chain: Wide
    data: Wide
    count: Wide
    done: str

    def in_parallel(self, finish: Callable[[list[Word]], None]) -> None:
        out, top = self.out, self.out.label("pass")
        with out.running(self.mode.passes):
            out.begin("Load blocks")
            out.emit(Label(top), Take(self.count, 1, self.done))
            pointer = out.copy(self.data)
            blocks = [self._load(pointer)]
            for _ in range(1, self.mode.blocks):
                there = out.label("load")  # A missing block is the one before it again.
                out.emit(JumpIf(self.count, "!=", there), Advance(pointer, -len(blocks[0])), Label(there))
                blocks.append(self._load(pointer))
            for i, block in enumerate(self._rounds(blocks)):
                out.begin("Store block")
                if i > 0:
                    out.emit(Take(self.count, 1, self.done))
                finish(block)
            out.emit(Jump(top))
        out.emit(Label(self.done))

    def store(self, block: Sequence[Word]) -> None:
        pointer = self.out.copy(self.data)
        self.out.emit(*(Store(pointer, word) for word in block))
        self.out.move([self.data], [pointer])

    def unchain(self, block: list[Word]) -> None:
        """XORs with the IV, which the ciphertext still in memory then replaces."""
        out = self.out
        data, chain = out.copy(self.data), out.copy(self.chain)

        with self._strides(block) as words:
            for word in words:
                previous, current = out.words(2)
                out.emit(Load(previous, chain, 0), Xor(previous, word), Load(current, data, 0))
                out.emit(Store(data, previous), Store(chain, current))
        out.move([self.data], [data])

    def cbc_encrypt(self) -> None:
        out, top = self.out, self.out.label("pass")
        out.begin("Load IV")
        chained = self._load(out.copy(self.chain))
        with out.running(self.mode.passes):
            out.begin("Chain block")
            out.emit(Label(top), Take(self.count, 1, self.done))
            pointer = out.copy(self.data)
            for word in chained:
                plain = out.word()
                out.emit(Load(plain, pointer), Xor(word, plain))
            block = self._rounds([chained] * self.mode.blocks)[0]
            out.begin("Store block")
            self.store(block)
            out.move(chained, block)
            out.emit(Jump(top))
        out.begin("Store IV")
        out.emit(Label(self.done))
        pointer = out.copy(self.chain)
        out.emit(*(Store(pointer, word) for word in chained))

    def ctr(self) -> None:
        out, mode = self.out, self.mode
        top, partial = out.label("pass"), out.label("partial")
        with out.running(mode.passes):
            out.begin("Load and advance counter")
            out.emit(Label(top), JumpIf(self.count, "==", self.done))
            stream = [word for block in self._rounds(self._counters()) for word in block]

            out.begin("XOR key stream")
            data = out.copy(self.data)

            def xor(word: Word) -> None:
                value = out.word()
                out.emit(Load(value, data, 0), Xor(value, word), Store(data, value))

            with self._strides(stream) as words:
                out.emit(Take(self.count, len(words), partial if len(words) > 1 else self.done))
                for word in words:
                    xor(word)
            out.move([self.data], [data])
            out.emit(Jump(top))
        if len(words) > 1:
            with out.running(0):
                out.begin("XOR the last bytes")
                out.emit(Label(partial), Advance(self.count, len(words)))
                queue, again = out.copies(words[:-1]), out.label("byte")
                out.emit(Label(again), Take(self.count, 1, self.done))
                xor(queue[0])
                if len(queue) > 1:
                    out.move(queue[:-1], queue[1:])
                    out.emit(Jump(again))
        out.emit(Label(self.done))

    def _counters(self) -> list[list[Word]]:
        """Those of one pass. The counter in memory moves past each block that the call has bytes for."""
        out, mode, pointer = self.out, self.mode, self.out.copy(self.chain)
        blocks, has_second = [self._load(pointer)], mode.blocks == 2
        assert mode.blocks <= 2
        if has_second:
            blocks.append(out.copies(blocks[0]))
            out.emit(SetCarry(), *map(AddCarry, reversed(blocks[1])))
        out.emit(SetCarry(self.count, mode.block_words) if has_second else SetCarry())
        if mode.counter_loop:
            word, first = out.word(), out.word() if has_second else None
            out.emit(*([Set(first, 1)] if first else []))
            with out.repeating(mode.block_words):
                out.emit(Load(word, pointer, -1), AddCarry(word, first), Store(pointer, word, 0))
                out.emit(*([Set(first, 0)] if first else []))
        else:
            lowest_first = blocks[-1][::-1]
            for start in range(0, mode.block_words, 2):  # Some machines copy two words at once.
                for word in out.copies(lowest_first[start : start + 2]):
                    out.emit(AddCarry(word), Store(pointer, word, -1))
        return blocks

    def _load(self, pointer: Wide) -> list[Word]:
        block = self.out.words(self.mode.block_words)
        self.out.emit(*(Load(word, pointer) for word in block))
        return block

    @contextmanager
    def _strides(self, words: list[Word]) -> Iterator[list[Word]]:
        """Yields all the words, or the front of a queue that they shift through in a loop."""
        if not (stride := self.mode.stride):
            yield words
            return
        queue = self.out.copies(words)
        with self.out.repeating(len(queue) // stride):
            yield queue[:stride]
            self.out.move(queue[:-stride], queue[stride:])

    def _rounds(self, blocks: Sequence[list[Word]]) -> list[list[Word]]:
        cursor = self.out.copy(self.context) if self.context else None
        if cursor and self.mode.key_offset:
            self.out.emit(Advance(cursor, self.mode.key_offset))
        state = self.kernel([word for block in blocks for word in reversed(block)], cursor)
        size = self.mode.block_words
        return [state[i : i + size][::-1] for i in range(0, len(state), size)]
