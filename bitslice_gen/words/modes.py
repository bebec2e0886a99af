"""The modes of operation: an exported function around a kernel that takes its blocks in registers.

Only counts decide branches. A pass always runs the whole kernel, and one with fewer blocks than that
holds drops the other results.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    compact: bool = False
    """Loops over the bytes of a block, instead of spelling them out."""

    @property
    def passes(self) -> int:
        return self.operation.passes(self.usual_blocks, self.blocks)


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

        def exchange(word: Word) -> None:
            previous, current = out.words(2)
            out.emit(Load(previous, chain, 0), Xor(previous, word), Load(current, data, 0))
            out.emit(Store(data, previous), Store(chain, current))

        self._each(block, exchange, self.mode.compact)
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
            counters = self._counters_from_memory() if mode.compact else self._counters_from_registers()
            stream = [word for block in self._rounds(counters) for word in block]

            out.begin("XOR key stream")
            data = out.copy(self.data)

            def xor(word: Word) -> None:
                value = out.word()
                out.emit(Load(value, data, 0), Xor(value, word), Store(data, value))

            def xor_while_bytes_last(word: Word) -> None:
                out.emit(Take(self.count, 1, self.done))
                xor(word)

            if mode.compact:
                self._each(stream, xor_while_bytes_last, compact=True)
            else:
                out.emit(Take(self.count, len(stream), partial))
                self._each(stream, xor, compact=False)
            out.move([self.data], [data])
            out.emit(Jump(top))
        if not mode.compact:
            with out.running(0):
                out.begin("XOR part of the key stream")
                out.emit(Label(partial), Advance(self.count, len(stream)))
                queue, again = out.copies(stream), out.label("byte")
                out.emit(Label(again))
                xor_while_bytes_last(queue[0])
                out.move(queue[:-1], queue[1:])
                out.emit(Jump(again))
        out.emit(Label(self.done))

    def _counters_from_registers(self) -> list[list[Word]]:
        out, pointer = self.out, self.out.copy(self.chain)
        blocks = [self._load(pointer)]
        assert self.mode.blocks <= 2
        if self.mode.blocks == 2:
            blocks.append(out.copies(blocks[0]))
            out.emit(SetCarry(), *map(AddCarry, reversed(blocks[1])))
        out.emit(self._carry_if_begun(len(blocks) - 1))
        for word in reversed(blocks[-1]):
            (following,) = out.copies([word])
            out.emit(AddCarry(following), Store(pointer, following, -1))
        return blocks

    def _counters_from_memory(self) -> list[list[Word]]:
        out, pointer, blocks = self.out, self.out.copy(self.chain), []
        for i in range(self.mode.blocks):
            blocks.append(self._load(pointer))
            out.emit(self._carry_if_begun(i))
            with out.repeating(self.mode.block_words):
                word = out.word()
                out.emit(Load(word, pointer, -1), AddCarry(word), Store(pointer, word, 0))
        return blocks

    def _carry_if_begun(self, block: int) -> SetCarry:
        return SetCarry(self.count, block * self.mode.block_words) if block else SetCarry()

    def _load(self, pointer: Wide) -> list[Word]:
        block = self.out.words(self.mode.block_words)
        self.out.emit(*(Load(word, pointer) for word in block))
        return block

    def _each(self, words: list[Word], action: Callable[[Word], None], compact: bool) -> None:
        """Spelled out, or as a loop while the words shift toward the front of a queue."""
        if not compact:
            for word in words:
                action(word)
            return
        queue = self.out.copies(words)
        with self.out.repeating(len(queue)):
            action(queue[0])
            self.out.move(queue[:-1], queue[1:])

    def _rounds(self, blocks: Sequence[list[Word]]) -> list[list[Word]]:
        cursor = self.out.copy(self.context) if self.context else None
        if cursor and self.mode.key_offset:
            self.out.emit(Advance(cursor, self.mode.key_offset))
        state = self.kernel([word for block in blocks for word in reversed(block)], cursor)
        size = self.mode.block_words
        return [state[i : i + size][::-1] for i in range(0, len(state), size)]
