"""Finds calls that stand in several places, alone or in a row, and makes each such row one call."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bitslice_gen.plan.loops import Loop, Nest, rolled
from bitslice_gen.plan.tiny.steps import Base, Combine, Event, Gather, Group, Lookup, Seek, Step

_LONGEST_ROW = 8
_CALL_BYTES = 10
"""A call with its arguments. One without any takes a word, as does a return."""
_WORD = 2


def grouped(traces: Mapping[str, list[Event]]) -> dict[str, list[Event]]:
    result = dict(traces)
    seeks = any(isinstance(event.step, Seek) for events in traces.values() for event in events)

    def can_move(step: Step) -> bool:
        """Where the context is read through a cursor, only the kernel has that."""
        return isinstance(step, Combine | Gather | Lookup) and not (seeks and Base.CONTEXT in bases_of(step))

    while True:
        rows = Counter(
            row
            for events in result.values()
            for row in _rows(rolled(event.step for event in events), events)
            if all(can_move(event.step) for event in row)
        )
        savings = {row: (n - 1) * len(row) * _CALL_BYTES - (n + 1) * _WORD for row, n in rows.items()}
        best = max(savings, key=savings.__getitem__, default=())
        if savings.get(best, 0) <= 0:
            return result
        result = {name: list(_replaced(events, best)) for name, events in result.items()}


def bases_of(step: Step) -> set[Base]:
    match step:
        case Combine() | Gather():
            return {step.target.base, step.source.base}
        case Lookup():
            return {step.target.base}
    return set()


def _rows(nest: Nest[Step], events: Sequence[Event]) -> Iterator[tuple[Event, ...]]:
    recent: tuple[Event, ...] = ()
    for node in nest:
        if isinstance(node, Loop):
            recent = ()
            yield from _rows(node.head, events)
            yield from _rows(node.tail, events)
        else:
            recent = (*recent, events[node.events[0]])[-_LONGEST_ROW:]
            yield from (recent[start:] for start in range(len(recent)))


def _replaced(events: Sequence[Event], row: tuple[Event, ...]) -> Iterator[Event]:
    group = Event(", ".join(dict.fromkeys(event.title for event in row)), Group(row))
    steps, wanted, at = [event.step for event in events], [event.step for event in row], 0
    while at < len(events):
        found = steps[at : at + len(row)] == wanted
        yield group if found else events[at]
        at += len(row) if found else 1
