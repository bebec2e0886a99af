"""Writes the whole word program: subroutines, kernels, and the exported functions around them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from bitslice_gen.capi import Api, Operation
from bitslice_gen.tiny.kernel import KernelWriter
from bitslice_gen.tiny.steps import Base, Combine, Constant, Event, Gather, Lookup, Rerun, Stop
from bitslice_gen.tiny.subroutines import Called, LoopWriter, Rows, Subroutine
from bitslice_gen.tiny.traces import Keys, Tracer
from bitslice_gen.words.buffered import write_buffered_function
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    Call,
    Jump,
    JumpIfCarry,
    Label,
    Linkage,
    Load,
    Program,
    Reserve,
    Routine,
    Set,
    ShiftRight,
    Store,
    Wide,
    Word,
)

_BOTH_WAYS = (Operation.ENCRYPT, Operation.DECRYPT)
_KINDS = {Combine: "combine", Constant: "constant", Lookup: "substitute", Gather: "gather"}


class ProgramWriter:
    def __init__(
        self, tracer: Tracer, usual_blocks: Mapping[Operation, int], progressions: bool, api: Api, lanes: int
    ) -> None:
        self.tracer, self.usual_blocks, self.progressions = tracer, usual_blocks, progressions
        self.api, self.lanes = api, lanes
        self.routines: list[Routine] = []
        self.tables: dict[str, Rows] = {}
        self.subroutines: dict[Called, Subroutine] = {}

        self.passes = Counter[bool]()
        for operation, count in usual_blocks.items():
            self.passes[operation.decrypts] += count
        self.rounds = {decrypts: tracer.rounds(decrypts) for decrypts in self.passes}
        self.expands = tracer.keys is Keys.STORED and api.context_bytes is not None
        self.expansion = tracer.expansion() if self.expands or tracer.keys is Keys.RERUN else []

        runs = Counter(event.step for event in self.expansion * self.expands)
        self.reruns = 0
        stops = [i for i, event in enumerate(self.expansion) if isinstance(event.step, Stop)]
        for decrypts, passes in self.passes.items():
            for _, step, values in self.rounds[decrypts]:
                runs[step] += passes
                if isinstance(step, Rerun):
                    self.reruns += passes
                    for event in islice(self.expansion, stops[(values[0] - 1) % 256]):
                        runs[event.step] += passes
        self.calls = {step: count for step, count in runs.items() if isinstance(step, Called)}

        self.kept = max([*map(tracer.scratch, self.passes), self.expands * tracer.register_bytes])
        """The scratch bytes before those in which bits are gathered."""
        self.scratch = self.kept + max((step.count for step in runs if isinstance(step, Gather)), default=0)

    def program(self) -> Program:
        self._write_subroutines()
        if self.reruns:
            self._write_kernel("schedule", self.expansion, self.reruns, stops=True)
        for decrypts, events in self.rounds.items():
            self._write_kernel(_direction(decrypts), events, self.passes[decrypts])
        both = set(_BOTH_WAYS) <= self.usual_blocks.keys()
        if both:
            self._write_both_ways()
        for operation in self.usual_blocks:
            if not (both and operation in _BOTH_WAYS):
                out = Builder(self.api.symbol(operation), self.lanes, 1)
                self.routines.append(out.routine(self._mode(out, operation, operation.decrypts)))
        if self.api.context_bytes is not None:
            self._write_init()
        return Program(tuple(self.routines), self.tables, {}, {})

    def _write_subroutines(self) -> None:
        kinds: dict[str, dict[Called, int]] = defaultdict(dict)
        for step, count in self.calls.items():
            strides = isinstance(step, Gather) and self.progressions and step.progression
            kinds["stride" if strides else _KINDS[type(step)]][step] = count
        for kind, calls in kinds.items():
            writer = LoopWriter(Builder(self._name(kind), self.lanes, sum(calls.values())), calls)
            if kind in ("stride", "gather"):
                subroutine = writer.gather(kind == "stride", self.kept)
            else:
                subroutine = writer.lookup() if kind == "substitute" else writer.combine()
            self.routines.append(subroutine.routine)
            self.subroutines |= dict.fromkeys(calls, subroutine)
            if subroutine.table:
                self.tables[f"{subroutine.routine.name}_table"] = subroutine.table

    def _write_kernel(self, name: str, events: Sequence[Event], times: int, stops: bool = False) -> None:
        out = Builder(self._name(name), self.lanes, times)
        bases = {base: out.wide() for base in Base if base is not Base.CONTEXT or self.tracer.key is None}
        writer = self._steps(out, events, bases)
        self.routines.append(out.subroutine([writer.stops] * stops, (), Linkage.LIGHT, writer.shared))

    def _steps(self, out: Builder, events: Sequence[Event], bases: Mapping[Base, Wide]) -> KernelWriter:
        writer = KernelWriter(out, events, bases, self.subroutines, self.tables, self._name("schedule"))
        writer.write()
        return writer

    def _write_both_ways(self) -> None:
        """Encryption and decryption share their loop over the blocks, and their saving of registers."""
        out = Builder(self._name("blocks"), self.lanes, len(_BOTH_WAYS))
        decrypts = out.word()
        parameters = self._mode(out, Operation.ENCRYPT, decrypts)
        self.routines.append(out.subroutine([*parameters, decrypts], linkage=Linkage.FOREIGN))
        for operation in _BOTH_WAYS:
            out = Builder(self.api.symbol(operation), self.lanes, 1)
            given, flag = [out.wide() for _ in parameters], out.word()
            out.emit(Set(flag, int(operation.decrypts)))
            out.emit(Call((), self._name("blocks"), (*given, flag), Linkage.FOREIGN))
            self.routines.append(out.routine(given))

    def _mode(self, out: Builder, operation: Operation, decrypts: bool | Word) -> tuple[Wide, ...]:
        def kernel(block: Wide, scratch: Wide, context: Wide | None) -> None:
            shared = (scratch, block, *filter(None, [context]))
            calls = [
                Call((), self._name(_direction(way)), (), Linkage.LIGHT, shared) for way in (False, True)
            ]
            if isinstance(decrypts, bool):
                out.emit(calls[decrypts])
                return
            backward, done = out.label("decrypt"), out.label("joined")
            out.emit(ShiftRight(*out.copies([decrypts])), JumpIfCarry(True, backward))
            with out.running(out.times // 2):
                out.emit(calls[False], Jump(done), Label(backward), calls[True])
            out.emit(Label(done))

        return write_buffered_function(
            out, operation, has_context=self.api.context_bytes is not None, blocks=1,
            block_words=self.api.block_bytes, usual_blocks=out.times * self.usual_blocks[operation],
            scratch_words=self.scratch, kernel=kernel, keeps_pointers=True,
        )  # fmt: skip

    def _write_init(self) -> None:
        out = Builder(self.api.init_symbol, self.lanes, 1)
        context, key, scratch = out.wide(), out.wide(), out.wide()
        if self.expands:
            out.emit(Reserve(scratch, self.scratch))
            self._steps(out, self.expansion, dict(zip(Base, (scratch, key, context))))
        else:
            out.begin("Copy key")
            with out.repeating(self.api.key_bytes):
                out.emit(Load(byte := out.word(), key), Store(context, byte))
        self.routines.append(out.routine([context, key]))

    def _name(self, name: str) -> str:
        """A local symbol. The two underscores keep it apart from the exported ones."""
        return f"{self.api.name}__{name}"


def _direction(decrypts: bool) -> str:
    return "decrypt_block" if decrypts else "encrypt_block"
