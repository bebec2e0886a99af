"""The plans for the smallest code. They differ in their round keys, and in how bits are gathered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from bitslice_gen.contract.capi import Operation
from bitslice_gen.contract.options import Options
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import AddKey, LayeredCipher
from bitslice_gen.strategies.tiny.schedule import regular_schedule
from bitslice_gen.strategies.tiny.steps import ByteEvent, ByteStep, Gather, Translate
from bitslice_gen.strategies.tiny.traces import KeyPolicy, Tracer, steps_run
from bitslice_gen.words.loops import nest_lines, rolled

MOST_BITS = 32_000
"""At some 55 cycles for each, a block stays within the two million that validation waits for."""
_MOST_RERUNS = 256
"""One word counts the round keys."""


@dataclass(frozen=True)
class TinyPlan:
    strategy: ClassVar[str] = "tiny"

    tracer: Tracer
    """Its round keys are zeros."""
    usual_blocks: tuple[tuple[Operation, int], ...]
    progressions: bool
    """A second subroutine for the permutations that need no table."""

    @property
    def context_bytes(self) -> int | None:
        tracer = self.tracer
        if tracer.key is not None:
            return None
        return tracer.starts[-1] if tracer.policy is KeyPolicy.STORED else tracer.cipher.key_bits // 8

    @property
    def secret_lookups(self) -> bool:
        return any(isinstance(step, Translate) for steps in self.steps.values() for step in steps)

    @cached_property
    def traces(self) -> dict[str, list[ByteEvent]]:
        return self.tracer.traces(sorted({operation.decrypts for operation, _ in self.usual_blocks}))

    @cached_property
    def steps(self) -> dict[str, Counter[ByteStep]]:
        return {name: steps_run(self.traces, name) for name in self.traces}

    def __str__(self) -> str:
        gathering = "progressions or tables" if self.progressions else "tables"
        lines = [f"strategy: {self.strategy}", f"round keys: {self.tracer.policy}"]
        lines.append(f"bits gathered by {gathering}")
        for name, events in self.traces.items():
            lines += [f"{name}:", *_lines(events)]
        return "\n".join(lines)


def plans(cipher: LayeredCipher, options: Options) -> list[TinyPlan]:
    on_the_fly = _plans(cipher, options, KeyPolicy.ON_THE_FLY) if _runs_on_the_fly(cipher, options) else []
    return _plans(cipher, options, KeyPolicy.STORED) + on_the_fly


def last_resorts(cipher: LayeredCipher, options: Options) -> list[TinyPlan]:
    """Plans that rerun the schedule for each round key. Only a lack of RAM excuses their time."""
    helps = options.key is None and not _runs_on_the_fly(cipher, options)
    return _plans(cipher, options, KeyPolicy.RERUN) if helps and len(cipher.key_masks) <= _MOST_RERUNS else []


def _runs_on_the_fly(cipher: LayeredCipher, options: Options) -> bool:
    """Whether the schedule can get from each round key to the one that is needed next."""
    directions = (decryption(cipher) if each.decrypts else cipher.rounds for each in options.operations)
    orders = ([layer.key for layer in layers if isinstance(layer, AddKey)] for layers in directions)
    return all(order == sorted(order) for order in orders) or bool(regular_schedule(cipher).backward)


def _plans(cipher: LayeredCipher, options: Options, policy: KeyPolicy) -> list[TinyPlan]:
    tracer = Tracer(cipher, policy, options.key, round_keys=(0,) * len(cipher.key_masks))
    plan = TinyPlan(tracer, tuple(options.usual_blocks.items()), progressions=False)
    if max(map(_bits_gathered, plan.steps.values())) > MOST_BITS:
        return []
    gathers = (step for steps in plan.steps.values() for step in steps if isinstance(step, Gather))
    are_progressions = {step.progression is not None for step in gathers} or {False}
    return [replace(plan, progressions=each) for each in sorted(are_progressions)]


def _bits_gathered(steps: Counter[ByteStep]) -> int:
    return sum(n * sum(map(len, step.sums)) for step, n in steps.items() if isinstance(step, Gather))


def _lines(events: Sequence[ByteEvent]) -> Iterator[str]:
    return nest_lines(rolled(event.step for event in events), lambda site: events[site.events[0]].title)
