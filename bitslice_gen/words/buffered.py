"""The modes of operation around a kernel that transforms consecutive blocks in place in memory.

Only counts decide branches. A pass always runs the whole kernel: where blocks are missing, it works on
whatever the buffer holds, and those results are dropped.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bitslice_gen.contract.capi import Operation
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    AddCarry,
    Advance,
    Jump,
    JumpIf,
    Label,
    Load,
    Repeat,
    Reserve,
    SetCarry,
    Store,
    Take,
    Wide,
    Xor,
)

_Rounds = Callable[[Wide, Wide, Wide | None], None]
"""Writes the rounds, given pointers to the blocks, the scratch words and the context."""


def write_buffered_function(
    out: Builder,
    operation: Operation,
    *,
    has_context: bool,
    blocks: int,
    block_words: int,
    usual_blocks: int,
    scratch_words: int,
    kernel: _Rounds,
    keeps_pointers: bool = False,
) -> tuple[Wide, ...]:
    """Asks for the kernel once, and returns the function's parameters.

    A kernel that `keeps_pointers` gets the function's own, and not copies to move.
    """
    context = out.wide() if has_context else None
    scratch, chain, data, count = (out.wide() for _ in range(4))
    mode = _Writer(
        out, kernel, keeps_pointers, blocks, block_words, usual_blocks, scratch_words,
        context, scratch, chain, data, count, out.label("pass"), out.label("done"),
    )  # fmt: skip
    needs_copy = blocks > 1 or operation in (Operation.CTR, Operation.CBC_DECRYPT)
    if size := scratch_words + (blocks * block_words if needs_copy else 0):
        out.emit(Reserve(scratch, size))
    match operation:
        case Operation.ENCRYPT | Operation.DECRYPT:
            mode.ecb() if needs_copy else mode.ecb_in_place()
        case Operation.CBC_ENCRYPT:
            mode.cbc_encrypt()
        case Operation.CBC_DECRYPT:
            mode.cbc_decrypt()
        case Operation.CTR:
            mode.ctr()
    out.emit(Label(mode.done))
    return (*((context,) if context else ()), *((chain,) if operation.chain else ()), data, count)


@dataclass(frozen=True)
class _Writer:
    out: Builder
    kernel: _Rounds
    keeps_pointers: bool
    blocks: int
    block_words: int
    usual_blocks: int
    scratch_words: int
    context: Wide | None
    scratch: Wide
    """The blocks of the buffer come after the scratch words."""
    chain: Wide
    data: Wide
    count: Wide
    top: str
    done: str

    @property
    def passes(self) -> int:
        return -(-self.usual_blocks // self.blocks)

    def ecb_in_place(self) -> None:
        with self._block_by_block():
            self._rounds(self.data)
            self.out.begin("Next block")
            self.out.emit(Advance(self.data, self.block_words))

    def ecb(self) -> None:
        out, (full, rest) = self.out, divmod(self.usual_blocks, self.blocks)
        short, run, finish = out.label("short"), out.label("run"), out.label("finish")
        with self._pass_by_pass():
            place = out.copy(self.data)
            out.emit(Take(out.copy(self.count), self.blocks, short), Label(run))
            self._rounds(place)
            out.begin("Next blocks")
            out.emit(Take(self.count, self.blocks, finish))
            with out.running(full):
                out.emit(Advance(self.data, self.blocks * self.block_words), Jump(self.top))
        with out.running(int(rest > 0)):
            out.begin("Copy the last blocks in")
            out.emit(Label(short))
            out.move([place], [self._buffer()])
            self._copy_blocks(out.copy(place), out.copy(self.data), out.copy(self.count), rest)
            out.emit(Jump(run))
            out.begin("Copy the last blocks out")
            out.emit(Label(finish), Advance(self.count, self.blocks))
            self._copy_blocks(self.data, self._buffer(), self.count, rest)

    def cbc_encrypt(self) -> None:
        out = self.out
        with self._block_by_block():
            out.begin("Chain block")
            data, chain = out.copy(self.data), out.copy(self.chain)
            with out.repeating(self.block_words):
                word, plain = out.words(2)
                out.emit(Load(word, chain, 0), Load(plain, data), Xor(word, plain), Store(chain, word))
            if self.blocks == 1:
                self._rounds(self.chain)
            else:
                self._copy_block(self._buffer(), out.copy(self.chain))
                self._rounds(self._buffer())
                self._copy_block(out.copy(self.chain), self._buffer())
            out.begin("Store block")
            data = out.copy(self.data)
            self._copy_block(data, out.copy(self.chain))
            out.move([self.data], [data])

    def cbc_decrypt(self) -> None:
        out = self.out
        with self._pass_by_pass():
            out.begin("Copy blocks in")
            target, source = self._buffer(), out.copy(self.data)
            with self._each_block(out.copy(self.count), 1):
                self._copy_block(target, source)
            self._rounds(self._buffer())
            out.begin("XOR with the IV, which the ciphertext then replaces")
            data, result = out.copy(self.data), self._buffer()
            with self._each_block(None, 1):
                out.emit(Take(self.count, 1, self.done))
                chain = out.copy(self.chain)
                with out.repeating(self.block_words):
                    word, other, current = out.words(3)
                    out.emit(Load(word, result), Load(other, chain, 0), Xor(word, other))
                    out.emit(Load(current, data, 0), Store(data, word), Store(chain, current))
            out.move([self.data], [data])
            out.emit(Jump(self.top))

    def ctr(self) -> None:
        out, size = self.out, self.block_words
        with self._pass_by_pass():
            out.begin("Copy and advance counter")
            target, counter = self._buffer(size), out.copy(self.chain)
            with self._each_block(out.copy(self.count), size):
                out.emit(Advance(counter, size), SetCarry())
                with out.repeating(size):
                    word = out.word()
                    out.emit(Load(word, counter, -1), Store(target, word, -1))
                    out.emit(AddCarry(word), Store(counter, word, 0))
                if self.blocks > 1:
                    out.advance(target, 2 * size)
            self._rounds(self._buffer())
            out.begin("XOR key stream")
            data, stream, again = out.copy(self.data), self._buffer(), out.label("byte")
            left = out.counter(self.blocks * size)
            with out.running(self.usual_blocks * size):
                word, other = out.words(2)
                out.emit(Label(again), Take(self.count, 1, self.done), Load(word, data, 0))
                out.emit(Load(other, stream), Xor(word, other), Store(data, word), Repeat(left, again))
            out.move([self.data], [data])
            out.emit(Jump(self.top))

    @contextmanager
    def _block_by_block(self) -> Iterator[None]:
        with self.out.running(self.usual_blocks):
            self.out.emit(Label(self.top), Take(self.count, 1, self.done))
            yield
            self.out.emit(Jump(self.top))

    @contextmanager
    def _pass_by_pass(self) -> Iterator[None]:
        with self.out.running(self.passes):
            self.out.emit(Label(self.top), JumpIf(self.count, "==", self.done))
            yield

    @contextmanager
    def _each_block(self, left: Wide | None, amount: int) -> Iterator[None]:
        """Runs for each block of a pass, but only until `left` is used up, by `amount` for each."""
        out = self.out
        if self.blocks == 1:
            yield
            return
        counter, again, end = out.counter(self.blocks), out.label("block"), out.label("end")
        if left:
            out.advance(left, -1)
        with out.running(self.usual_blocks):
            out.emit(Label(again))
            yield
            if left:
                out.emit(Take(left, amount, end))
            out.emit(Repeat(counter, again))
        out.emit(Label(end))

    def _buffer(self, offset: int = 0) -> Wide:
        pointer = self.out.copy(self.scratch)
        self.out.advance(pointer, self.scratch_words + offset)
        return pointer

    def _copy_block(self, target: Wide, source: Wide) -> None:
        with self.out.repeating(self.block_words):
            word = self.out.word()
            self.out.emit(Load(word, source), Store(target, word))

    def _copy_blocks(self, target: Wide, source: Wide, count: Wide, usual: int) -> None:
        again = self.out.label("block")
        with self.out.running(usual):
            self.out.emit(Label(again))
            self._copy_block(target, source)
            self.out.emit(Repeat(count, again))

    def _rounds(self, blocks: Wide) -> None:
        out = self.out
        out.begin("Rounds")
        if self.keeps_pointers:
            self.kernel(blocks, self.scratch, self.context)
        else:
            self.kernel(out.copy(blocks), out.copy(self.scratch), self.context and out.copy(self.context))
        out.begin("")
