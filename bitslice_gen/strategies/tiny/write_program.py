"""Writes the whole word program of a tiny plan: subroutines, kernels, and the functions around them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.strategies.tiny.plan import TinyPlan
from bitslice_gen.strategies.tiny.steps import (
    Base,
    Combine,
    Constant,
    Event,
    Gather,
    Lookup,
    Rerun,
    Step,
    Stop,
)
from bitslice_gen.strategies.tiny.tables import Rows
from bitslice_gen.strategies.tiny.traces import SCHEDULE, Keys, direction, steps_run
from bitslice_gen.strategies.tiny.write_gather import GatherWriter
from bitslice_gen.strategies.tiny.write_kernel import KernelWriter
from bitslice_gen.strategies.tiny.write_subroutines import Called, CombineWriter, LookupWriter, Subroutine
from bitslice_gen.words.buffered import write_buffered_function
from bitslice_gen.words.builder import Builder
from bitslice_gen.words.ir import (
    Call,
    Jump,
    JumpIfSwitch,
    Label,
    Linkage,
    Load,
    Program,
    Reserve,
    Routine,
    SetSwitch,
    Store,
    Wide,
)

_BOTH_WAYS = (Operation.ENCRYPT, Operation.DECRYPT)
_Kind = TypeVar("_Kind", bound=Called)


def write_tiny_program(plan: TinyPlan, api: Api, lanes: int, round_keys: Sequence[int]) -> Program:
    return _Writer(plan, api, lanes, round_keys).program()


class _Writer:
    def __init__(self, plan: TinyPlan, api: Api, lanes: int, round_keys: Sequence[int]) -> None:
        self.tracer = tracer = plan.tracer(round_keys)
        self.usual_blocks, self.progressions = dict(plan.usual_blocks), plan.progressions
        self.api, self.lanes = api, lanes
        self.routines: list[Routine] = []
        self.tables: dict[str, Rows] = {}
        self.subroutines: dict[Step, Subroutine] = {}

        self.passes = Counter[bool]()
        for operation, count in plan.usual_blocks:
            self.passes[operation.decrypts] += count
        self.traces = tracer.traces(self.passes)
        self.expands = tracer.keys is Keys.STORED and api.context_bytes is not None
        runs = Counter[Step]()
        if self.expands:
            runs.update(steps_run(self.traces, SCHEDULE))
        for decrypts, passes in self.passes.items():
            runs.update({step: passes * n for step, n in steps_run(self.traces, direction(decrypts)).items()})
        self.runs = runs

        self.kept = max([*map(tracer.scratch, self.passes), self.expands * tracer.register_bytes])
        """The scratch bytes before those in which bits are gathered."""
        self.scratch = self.kept + max((step.count for step in runs if isinstance(step, Gather)), default=0)

    def program(self) -> Program:
        self._write_subroutines()
        if Rerun() in self.runs:
            self._write_kernel(SCHEDULE, self.runs[Rerun()])
        for decrypts, passes in self.passes.items():
            self._write_kernel(direction(decrypts), passes)
        both = set(_BOTH_WAYS) <= self.usual_blocks.keys()
        if both:
            self._write_both_ways()
        for operation in self.usual_blocks:
            if not (both and operation in _BOTH_WAYS):
                out = Builder(self.api.symbol(operation), self.lanes, 1)
                self.routines.append(out.routine(self._mode(out, operation, operation.decrypts)))
        if self.api.context_bytes is not None:
            self._write_init()
        return Program(tuple(self.routines), self.tables, {}, {}, compact=True)

    def _write_subroutines(self) -> None:
        def start(name: str, calls: Mapping[_Kind, int]) -> tuple[Builder, Mapping[_Kind, int]]:
            return Builder(self._name(name), self.lanes, sum(calls.values())), calls

        def calls_of(kind: type[_Kind]) -> dict[_Kind, int]:
            return {step: count for step, count in self.runs.items() if isinstance(step, kind)}

        copies: dict[Combine | Constant, int]
        for name, kind in {"combine": Combine, "constant": Constant}.items():
            if copies := calls_of(kind):
                self._add(CombineWriter(*start(name, copies)).write())
        if lookups := calls_of(Lookup):
            self._add(LookupWriter(*start("substitute", lookups)).write())
        for name, regular in {"stride": True, "gather": False}.items():
            gathers = {
                step: count
                for step, count in calls_of(Gather).items()
                if regular == bool(self.progressions and step.progression)
            }
            if gathers:
                self._add(GatherWriter(*start(name, gathers)).write(regular, self.kept))

    def _add(self, subroutine: Subroutine) -> None:
        self.routines.append(subroutine.routine)
        self.subroutines |= dict.fromkeys(subroutine.arguments, subroutine)
        if subroutine.table:
            self.tables[f"{subroutine.routine.name}_table"] = subroutine.table

    def _write_kernel(self, name: str, times: int) -> None:
        out = Builder(self._name(name), self.lanes, times)
        bases = {base: out.wide() for base in Base if base is not Base.CONTEXT or self.tracer.key is None}
        if name == SCHEDULE:  # A rerun ends part of the way through.
            times = -(-self.runs[Stop()] // len(self.tracer.spans))
        with out.running(times):
            writer = self._steps(out, self.traces[name], bases)
        self.routines.append(
            out.subroutine([writer.stops] * (name == SCHEDULE), (), Linkage.LIGHT, writer.shared)
        )

    def _steps(self, out: Builder, events: Sequence[Event], bases: Mapping[Base, Wide]) -> KernelWriter:
        writer = KernelWriter(out, events, bases, self.subroutines, self.tables, self._name(SCHEDULE))
        writer.write()
        return writer

    def _write_both_ways(self) -> None:
        """Encryption and decryption share their loop over the blocks, and their saving of registers."""
        out = Builder(self._name("blocks"), self.lanes, len(_BOTH_WAYS))
        parameters = self._mode(out, Operation.ENCRYPT, None)
        self.routines.append(out.subroutine(parameters, linkage=Linkage.FOREIGN))
        for operation in _BOTH_WAYS:
            out = Builder(self.api.symbol(operation), self.lanes, 1)
            given = tuple(out.wide() for _ in parameters)
            out.emit(SetSwitch(operation.decrypts))
            out.emit(Call((), self._name("blocks"), given, Linkage.FOREIGN))
            self.routines.append(out.routine(given))

    def _mode(self, out: Builder, operation: Operation, decrypts: bool | None) -> tuple[Wide, ...]:
        """If `decrypts` is None, the switch tells."""

        def kernel(block: Wide, scratch: Wide, context: Wide | None) -> None:
            shared = (scratch, block, *filter(None, [context]))
            calls = [Call((), self._name(direction(way)), (), Linkage.LIGHT, shared) for way in (False, True)]
            if decrypts is not None:
                out.emit(calls[decrypts])
                return
            backward, done = out.label("decrypt"), out.label("joined")
            out.emit(JumpIfSwitch(backward))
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
            self._steps(out, self.traces[SCHEDULE], dict(zip(Base, (scratch, key, context))))
        else:
            out.begin("Copy key")
            with out.repeating(self.api.key_bytes):
                out.emit(Load(byte := out.word(), key), Store(context, byte))
        self.routines.append(out.routine([context, key]))

    def _name(self, name: str) -> str:
        """A local symbol. The two underscores keep it apart from the exported ones."""
        return f"{self.api.name}__{name}"
