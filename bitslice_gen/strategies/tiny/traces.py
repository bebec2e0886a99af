"""Every step that a kernel takes, in order: the rounds, with their keys fetched or made on the way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate

from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import AddConstant, AddKey, Layer, LayeredCipher, Yield, widths_along
from bitslice_gen.strategies.tiny.schedule import Schedule, regular_schedule
from bitslice_gen.strategies.tiny.simplify import simplified
from bitslice_gen.strategies.tiny.steps import (
    KEEP,
    REPLACE,
    Base,
    Combine,
    Constant,
    Event,
    Handover,
    Place,
    Rerun,
    Seek,
    Step,
    Stop,
    applying,
    bytes_of,
    lowered,
    span,
)

SCHEDULE = "schedule"
_BLOCK, _CONTEXT = Place(Base.BLOCK), Place(Base.CONTEXT)
_REGISTER = Place(Base.SCRATCH)
"""The state of the key schedule."""
_ADD_KEY = "Add round key"
_MOST_DISTANCES = 4
"""A less regular order of the stored round keys goes into a table, so that the rounds are alike."""


class Keys(StrEnum):
    STORED = "stored"
    ON_THE_WAY = "made on the way"
    RERUN = "each made from the key"


@dataclass(frozen=True)
class Tracer:
    cipher: LayeredCipher
    keys: Keys
    key: bytes | None
    """The built-in one, whose round keys follow."""
    round_keys: Sequence[int] = ()

    @cached_property
    def spans(self) -> list[range]:
        """The bytes of each round key that are not always zero."""
        return list(map(span, self.cipher.key_masks))

    @cached_property
    def starts(self) -> list[int]:
        """Of the stored round keys in the context. The last is its size."""
        return list(accumulate(map(len, self.spans), initial=0))

    def can_run(self, decrypts: bool) -> bool:
        """Whether the schedule can get from each round key to the one that is needed next."""
        order = [layer.key for layer in self._layers(decrypts) if isinstance(layer, AddKey)]
        return self.keys is not Keys.ON_THE_WAY or order == sorted(order) or bool(self._schedule.backward)

    def scratch(self, decrypts: bool) -> int:
        """The bytes that the rounds keep there: the key register, a round key, and too wide a state."""
        return self._key_room + self._state_room(decrypts)

    def traces(self, ways: Iterable[bool]) -> dict[str, list[Event]]:
        """By name: the rounds in each direction, and the schedule if it runs apart from them."""
        traces = {direction(decrypts): self._rounds(decrypts) for decrypts in ways}
        if self.keys is Keys.RERUN or (self.keys is Keys.STORED and self.key is None):
            traces[SCHEDULE] = self._expansion()
        return traces

    def _rounds(self, decrypts: bool) -> list[Event]:
        layers, size = self._layers(decrypts), self.cipher.block_bits // 8
        state = Place(Base.SCRATCH, self._key_room) if self._state_room(decrypts) else _BLOCK
        events = list(self._with_keys(lowered(layers, self.cipher.block_bits, state), state))
        distances = {event.step for event in events if isinstance(event.step, Seek)}
        if len(distances) > _MOST_DISTANCES:
            events = list(map(_with_streamed_distance, events))
        events = [event for event in events if event.step != Seek(0)]
        if state == _BLOCK:
            return events
        load, store = Combine(state, _BLOCK, size, REPLACE), Combine(_BLOCK, state, size, REPLACE)
        return [Event("Load block", load), *events, Event("Store block", store)]

    def _expansion(self) -> list[Event]:
        """The whole schedule. It fills the context from the key at `BLOCK`, or serves `Rerun`."""
        stored = self.keys is Keys.STORED
        events = [self._load_key(_BLOCK if stored else _CONTEXT)]
        for stage, last, wanted in zip(self._forward, self._yields, self.spans):
            target = _CONTEXT if stored else _REGISTER + self.register_bytes
            events += [*stage, Event("Round key", applying(last.matrix, wanted, target, _REGISTER, REPLACE))]
            events.append(Event("", Seek(len(wanted)) if stored else Stop()))
        return events

    @cached_property
    def register_bytes(self) -> int:
        return _widest(self._schedule.forward, self.cipher.key_bits)

    @property
    def _key_room(self) -> int:
        if self.keys is Keys.STORED:
            return 0
        return self.register_bytes + (self.keys is Keys.RERUN) * max(map(len, self.spans), default=0)

    def _state_room(self, decrypts: bool) -> int:
        widest = _widest(self._layers(decrypts), self.cipher.block_bits)
        return widest if 8 * widest > self.cipher.block_bits else 0

    @property
    def _schedule(self) -> Schedule:
        return regular_schedule(self.cipher)

    @cached_property
    def _yields(self) -> list[Yield]:
        return [layer for layer in self._schedule.forward if isinstance(layer, Yield)]

    @cached_property
    def _forward(self) -> list[list[Event]]:
        """The steps that lead to each round key from the one before."""
        return _stages(self._schedule.forward, self.cipher.key_bits)

    @cached_property
    def _backward(self) -> list[list[Event]]:
        """The steps that lead to each round key from the one after."""
        return _stages(self._schedule.backward or (), self._yields[-1].matrix.columns)[::-1]

    def _layers(self, decrypts: bool) -> list[Layer]:
        scheduled = self.key is None or self.keys is not Keys.STORED
        layers: list[Layer] = []
        for layer in decryption(self.cipher) if decrypts else self.cipher.rounds:
            layers.append(layer)
            if isinstance(layer, AddKey) and scheduled:
                layers.append(AddConstant(self._schedule.offsets[layer.key]))
        return simplified(layers, self.cipher.block_bits)

    def _load_key(self, source: Place) -> Event:
        size = self.cipher.key_bits // 8
        if self.key is None:
            return Event("Load key", Combine(_REGISTER, source, size, REPLACE))
        return Event("Load key", Constant(_REGISTER, size, REPLACE), tuple(self.key))

    def _with_keys(self, items: Iterable[Event | Handover], state: Place) -> Iterator[Event]:
        if self.keys is Keys.ON_THE_WAY:
            yield self._load_key(_CONTEXT)
        previous = -1
        for item in items:
            if isinstance(item, Event):
                yield item
                continue
            assert isinstance(item.layer, AddKey)
            number = item.layer.key
            yield from self._add_key(number, previous, state + (item.size - self.spans[number].stop))
            previous = number

    def _add_key(self, number: int, previous: int, target: Place) -> Iterator[Event]:
        wanted = self.spans[number]
        count = len(wanted)
        if self.keys is Keys.ON_THE_WAY:
            for i in range(previous + 1, number + 1):
                yield from self._forward[i]
            for i in reversed(range(number, previous)):
                yield from self._backward[i]
            yield Event(_ADD_KEY, applying(self._yields[number].matrix, wanted, target, _REGISTER, KEEP))
        elif self.keys is Keys.RERUN:
            yield Event("Make round key", Rerun(), ((number + 1) % 256,))
            yield Event(_ADD_KEY, Combine(target, _REGISTER + self.register_bytes, count, KEEP))
        elif self.key is not None:
            values = (self.round_keys[number] >> 8 * wanted.start).to_bytes(count)
            yield Event(_ADD_KEY, Constant(target, count, KEEP), tuple(values))
        else:
            yield Event("Find round key", Seek(self.starts[number] - self.starts[max(previous, 0)]))
            yield Event(_ADD_KEY, Combine(target, _CONTEXT, count, KEEP))


def direction(decrypts: bool) -> str:
    return "decrypt_block" if decrypts else "encrypt_block"


def steps_run(traces: Mapping[str, Sequence[Event]], name: str) -> Counter[Step]:
    """How often each step runs in one trace, with all that it calls."""

    def run(events: Iterable[Event], stops: int = -1) -> Iterator[Step]:
        for _, step, values in events:
            yield step
            if isinstance(step, Rerun):
                yield from run(traces[SCHEDULE], values[0] or 256)
            elif isinstance(step, Stop) and not (stops := stops - 1):
                return

    return Counter(run(traces[name]))


def _with_streamed_distance(event: Event) -> Event:
    match event.step:
        case Seek(int(distance)):
            return Event(event.title, Seek(None), (distance & 0xFF, distance >> 8 & 0xFF))
    return event


def _widest(layers: Iterable[Layer], width: int) -> int:
    return bytes_of(max(widths_along(layers, width)))


def _stages(layers: Sequence[Layer], width: int) -> list[list[Event]]:
    stages: list[list[Event]] = [[]]
    for item in lowered(layers, width, _REGISTER):
        if isinstance(item, Event):
            stages[-1].append(item._replace(title=f"Key schedule: {item.title}"))
        else:
            stages.append([])
    return stages[:-1]
