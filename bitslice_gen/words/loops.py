"""Rolls steps into loops. Descriptions loop in plain Python, so the repeats are found again here.

With K for a key addition, S for S-boxes and P for a permutation, the steps KSP KSP KSP K become one loop of
four turns, whose head is SP and whose tail is K. It is entered at the tail.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Generic, NamedTuple, TypeAlias, TypeVar

_MAX_PERIOD = 96

AnyStep = TypeVar("AnyStep", bound=Hashable)
"""Rolling only asks which steps are equal."""


class Site(NamedTuple, Generic[AnyStep]):
    """One step's place in the code, and the events of the trace that it carries out."""

    step: AnyStep
    events: tuple[int, ...]


@dataclass(frozen=True)
class Loop(Generic[AnyStep]):
    """Runs `head` and `tail` in turn, `count` times, but leaves out the first `head`.

    Entering in the middle takes care of a last key addition and of any remainder, with no code twice.
    """

    count: int
    head: "Nest[AnyStep]"
    tail: "Nest[AnyStep]"


Nest: TypeAlias = tuple[Site[AnyStep] | Loop[AnyStep], ...]


class _Run(NamedTuple):
    start: int
    length: int
    period: int


def straight(steps: Iterable[AnyStep]) -> tuple[Site[AnyStep], ...]:
    return tuple(Site(step, (event,)) for event, step in enumerate(steps))


def rolled(steps: Iterable[AnyStep], unrolling: int = 1) -> Nest[AnyStep]:
    """As far as they go, but for the innermost loops, which are unrolled by that factor."""
    return _rolled(straight(steps), unrolling)


def walk(nest: Nest[AnyStep], times: int = 1) -> Iterator[tuple[Site[AnyStep] | Loop[AnyStep], int]]:
    """Every site and loop, with how often it is reached."""
    for node in nest:
        yield node, times
        if isinstance(node, Loop):
            yield from walk(node.head, times * (node.count - 1))
            yield from walk(node.tail, times * node.count)


def nest_lines(nest: Nest[AnyStep], text: Callable[[Site[AnyStep]], str], depth: int = 1) -> Iterator[str]:
    """For `--dump`. A site with no text gets no line."""
    indent = "    " * depth
    for node in nest:
        if isinstance(node, Loop):
            yield f"{indent}{node.count} times:"
            yield from nest_lines(node.head, text, depth + 1)
            if node.head:
                yield f"{indent}  entered here:"
            yield from nest_lines(node.tail, text, depth + 1)
        elif line := text(node):
            yield indent + line


def _rolled(sites: Sequence[Site[AnyStep]], unrolling: int) -> Nest[AnyStep]:
    run = _best_run(sites)
    if run is None:
        return tuple(sites)
    start, length, period = run
    repeats = sites[start : start + length]
    is_innermost = _best_run(repeats[:period]) is None
    if is_innermost:
        period *= unrolling
    middle: Nest[AnyStep] = tuple(repeats)
    if length >= 2 * period:
        body = [
            Site(
                repeats[i].step, tuple(sorted(event for site in repeats[i::period] for event in site.events))
            )
            for i in range(period)
        ]
        exit_at = length % period or period
        head, tail = _rolled(body[exit_at:], unrolling), _rolled(body[:exit_at], unrolling)
        middle = (Loop(-(-length // period), head, tail),)
    return (*_rolled(sites[:start], unrolling), *middle, *_rolled(sites[start + length :], unrolling))


def _best_run(sites: Sequence[Site[AnyStep]]) -> _Run | None:
    numbers: dict[AnyStep, int] = {}
    return _longest_repeat(tuple(numbers.setdefault(site.step, len(numbers)) for site in sites))


@lru_cache(maxsize=4096)
def _longest_repeat(word: tuple[int, ...]) -> _Run | None:
    """The run of at least two periods that has the most letters after its first period."""
    best, most = None, 0
    for period in range(1, min(_MAX_PERIOD, len(word) // 2) + 1):
        if len(word) - period <= most:
            break
        start = 0
        for repeats, stretch in groupby(map(int.__eq__, word, word[period:])):
            saved = len(list(stretch))
            if repeats and saved >= period and saved > most:
                best, most = _Run(start, saved + period, period), saved
            start += saved
    return best
