"""The strategy for the smallest code: the state stays in memory, and a few shared loops work on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from bitslice_gen.contract.capi import Operation
from bitslice_gen.contract.options import Options
from bitslice_gen.layers.ir import LayeredCipher
from bitslice_gen.strategies.tiny.steps import Event, Gather, Lookup, Step
from bitslice_gen.strategies.tiny.traces import Keys, Tracer, steps_run
from bitslice_gen.words.loops import nest_lines, rolled

MOST_BITS = 32_000
"""At some 55 cycles for each, a block stays within the two million that validation waits for."""
_MOST_RERUNS = 256
"""One word counts the round keys."""


@dataclass(frozen=True)
class TinyPlan:
    strategy: ClassVar[str] = "tiny"

    cipher: LayeredCipher
    usual_blocks: tuple[tuple[Operation, int], ...]
    key: bytes | None = field(repr=False)
    keys: Keys
    progressions: bool
    """A second subroutine for the permutations that need no table."""

    @property
    def context_bytes(self) -> int | None:
        if self.key is not None:
            return None
        return self._blank.starts[-1] if self.keys is Keys.STORED else self.cipher.key_bits // 8

    @property
    def secret_lookups(self) -> bool:
        return any(isinstance(step, Lookup) for steps in self.steps.values() for step in steps)

    @cached_property
    def traces(self) -> dict[str, list[Event]]:
        return self._blank.traces(sorted({operation.decrypts for operation, _ in self.usual_blocks}))

    @cached_property
    def steps(self) -> dict[str, Counter[Step]]:
        return {name: steps_run(self.traces, name) for name in self.traces}

    def tracer(self, round_keys: Sequence[int]) -> Tracer:
        """`round_keys` are those of the built-in key, if there is one."""
        return Tracer(self.cipher, self.keys, self.key, round_keys)

    @cached_property
    def _blank(self) -> Tracer:
        return self.tracer([0] * len(self.cipher.key_masks))

    def __str__(self) -> str:
        lines = [f"strategy: {self.strategy}", f"round keys: {self.keys}"]
        lines.append("bits gathered by " + "progressions or " * self.progressions + "tables")
        for name, events in self.traces.items():
            lines += [f"{name}:", *_lines(events)]
        return "\n".join(lines)


def plans(cipher: LayeredCipher, options: Options) -> list[TinyPlan]:
    return _plans(cipher, options, [Keys.STORED, *[Keys.ON_THE_WAY] * _runs_on_the_way(cipher, options)])


def last_resorts(cipher: LayeredCipher, options: Options) -> list[TinyPlan]:
    """Plans that rerun the schedule for each round key. Only a lack of RAM excuses their time."""
    helps = options.key is None and not _runs_on_the_way(cipher, options)
    return _plans(cipher, options, [Keys.RERUN]) if helps and len(cipher.key_masks) <= _MOST_RERUNS else []


def _runs_on_the_way(cipher: LayeredCipher, options: Options) -> bool:
    ways = {operation.decrypts for operation in options.operations}
    return all(map(Tracer(cipher, Keys.ON_THE_WAY, options.key).can_run, ways))


def _plans(cipher: LayeredCipher, options: Options, choices: Sequence[Keys]) -> list[TinyPlan]:
    found = []
    for keys in choices:
        plan = TinyPlan(cipher, tuple(options.usual_blocks.items()), options.key, keys, False)
        if max(map(_bits_gathered, plan.steps.values())) <= MOST_BITS:
            gathers = (step for steps in plan.steps.values() for step in steps if isinstance(step, Gather))
            regular = {step.progression is not None for step in gathers} or {False}
            found += [replace(plan, progressions=each) for each in sorted(regular)]
    return found


def _bits_gathered(steps: Counter[Step]) -> int:
    return sum(n * sum(map(len, step.sums)) for step, n in steps.items() if isinstance(step, Gather))


def _lines(events: Sequence[Event]) -> Iterator[str]:
    return nest_lines(rolled(event.step for event in events), lambda site: events[site.events[0]].title)
