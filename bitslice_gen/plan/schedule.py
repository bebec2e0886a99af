"""The key schedule, as the trace of `_init`: it runs once for each stream of the context."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bitslice_gen.gf2 import Matrix
from bitslice_gen.layers.ir import AddConstant, Layer, LayeredCipher, Linear, Substitute, Yield
from bitslice_gen.layers.routes import PACK
from bitslice_gen.linear import Costs
from bitslice_gen.plan.circuits import Circuits
from bitslice_gen.plan.context import Context, Slot
from bitslice_gen.plan.fragments import linear_fragment, sbox_fragment
from bitslice_gen.plan.layout import Demand, Lanes, Layout, natural, staying
from bitslice_gen.plan.rounds import spread
from bitslice_gen.plan.steps import (
    ADD_CONSTANT,
    AddValues,
    Event,
    LoadKey,
    Step,
    Trace,
    Transform,
    Value,
    WriteKey,
    distance,
)

_UPDATE, _DERIVE = "Update key state", "Derive round key"


@dataclass(frozen=True, eq=False)
class Schedule:
    start: Layout
    stages: tuple[tuple[tuple[Event, ...], Yield, Layout], ...]
    """For each round key: the steps since the one before, and how it follows from the state then."""
    costs: Costs

    def filling(self, context: Context) -> tuple[Trace, int]:
        """The trace that fills the context, and the address that it writes first."""
        work = [item for stream in context.streams for item in self._filling(stream)]
        addresses = [detail.address for _, detail in work if isinstance(detail, Slot)]
        following = iter([*addresses[1:], None])

        def values(detail: tuple[Value, ...] | Slot) -> tuple[Value, ...]:
            if isinstance(detail, Slot):
                return detail.constants + distance(detail.end, next(following), self.start.lanes)
            return detail

        return Trace.of([(step, values(detail)) for step, detail in work]), addresses[0] if addresses else 0

    def _filling(self, stream: Sequence[Slot]) -> Iterator[tuple[Step, tuple[Value, ...] | Slot]]:
        slots: dict[int, dict[tuple[Lanes, ...], list[Slot]]] = defaultdict(lambda: defaultdict(list))
        for slot in stream:
            slots[slot.key][slot.words].append(slot)
        yield LoadKey(len(self.start.words)), ()
        for key, (events, layer, layout) in enumerate(self.stages):
            yield from events
            for words, alike in slots[key].items():
                yield from ((step, ()) for step in _derivation(layer.matrix, layout, words, self.costs))
                kept = len(layout.words)
                yield from ((WriteKey(kept + len(words), kept), slot) for slot in alike)


def place_schedule(cipher: LayeredCipher, lanes: int, circuits: Circuits, costs: Costs) -> Schedule:
    start = natural(cipher.key_bits, 1, lanes)
    placed = list(_along(cipher.schedule, start))
    kernels = circuits.choose(placed, free_nots=False, in_place=False)
    stages = []
    events: list[Event] = []
    for layer, source, target in placed:
        match layer:
            case Linear(matrix):
                fragment = linear_fragment(Linear(matrix, _UPDATE), source, target, costs, thorough=True)
                events.append((Transform(fragment), ()))
            case Substitute():
                events.append((Transform(sbox_fragment(layer, source, kernels)), ()))
            case AddConstant(value):
                events.append((AddValues(ADD_CONSTANT, len(source.words)), spread(value, source.words)))
            case Yield():
                stages.append((tuple(events), layer, source))
                events = []
    return Schedule(start, tuple(stages), costs)


def _along(layers: Sequence[Layer], layout: Layout) -> Iterator[tuple[Layer, Layout, Layout]]:
    """The key state stays in its natural order, but for the bits that go through S-boxes."""
    for i, layer in enumerate(layers):
        source = layout
        if isinstance(layer, Linear):
            ahead = next(each for each in layers[i + 1 : i + 3] if not isinstance(each, AddConstant))
            layout = _next_layout(layer.matrix, source, ahead if isinstance(ahead, Substitute) else None)
        yield layer, source, layout


@lru_cache(maxsize=256)
def _next_layout(route: Matrix, layout: Layout, ahead: Substitute | None) -> Layout:
    width = len(route.rows)
    if ahead:
        return staying(layout, route, Demand(width, ahead.tables))
    return layout if route.is_identity else natural(width, 1, layout.lanes)


@lru_cache(maxsize=1024)
def _derivation(
    matrix: Matrix, state: Layout, words: tuple[Lanes, ...], costs: Costs
) -> tuple[Transform, ...]:
    """Appends a round key to the state: directly, or in its natural order and then packed like a block."""
    width, kept = len(matrix.rows), len(state.words)
    seen = Counter[int]()

    def numbered(bit: int | None) -> int | None:
        """Each repeat of a bit serves one more block."""
        if bit is None:
            return None
        seen[bit] += 1
        return (seen[bit] - 1) * width + bit

    packed = Layout(width, tuple(tuple(map(numbered, word)) for word in words))
    plain = natural(width, packed.blocks, state.lanes)
    derive, pack = Linear(matrix, _DERIVE), Linear(Matrix.identity(width), PACK, routes=True)
    ways = [
        [(derive, state, Layout(width, plain.anonymous), 0), (pack, plain, packed, kept)],
        [(derive, state, Layout(width, words), 0)],
    ]
    best = min(
        ways, key=lambda way: sum(linear_fragment(*leg[:3], costs, thorough=False).linear_cost for leg in way)
    )
    return tuple(Transform(linear_fragment(*leg[:3], costs, thorough=True), leg[3], kept) for leg in best)
