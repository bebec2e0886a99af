"""The search for layouts. A placement gives one to each stretch of the rounds between two routes.

Only placements that repeat within a few rounds are tried, since the period is the least unrolling.
They are sifted three times, each by a dearer measure: a count of the ways that bits move, a quick
synthesis, and the thorough one whose networks the build then uses.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import permutations

from bitslice_gen.description.graph import SBOX_BITS
from bitslice_gen.gf2 import Matrix, ones
from bitslice_gen.layers.ir import AddKey, Layer, Linear, Substitute
from bitslice_gen.layers.routes import fuse_routes
from bitslice_gen.linear import Costs
from bitslice_gen.plan.fragments import linear_fragment
from bitslice_gen.plan.layout import Demand, Layout, following, natural, sliced

_MAX_PERIOD = 4
_QUICK, _THOROUGH = 8, 2
"""How many placements of each kind reach the second and the third sieve."""
_SLACK = 1.3
"""A placement this much dearer than the best of all is not worth keeping for its shorter period."""
_PERIOD_GAIN = 1.05
"""What a longer period must gain over a shorter one."""
_LOAD = 2
"""The cost of fetching a word of a round key, beside the XOR that adds it."""


@dataclass(frozen=True)
class Placement:
    layouts: tuple[Layout, ...]
    """The first and the last are memory's. Each route leads from one to the next."""
    period: int
    fused: bool = False
    """Whether each route is one network with the mixing beside it."""

    @property
    def blocks(self) -> int:
        return self.layouts[0].blocks

    @property
    def kind(self) -> tuple[int, ...]:
        """The period, the words of a round key, and fusion: what a placement costs in flash and RAM."""
        return self.period, len(set(self.layouts[1].anonymous)), self.fused

    def backward(self) -> "Placement":
        return replace(self, layouts=self.layouts[::-1])

    def along(self, layers: Sequence[Layer]) -> Iterator[tuple[Layer, Layout, Layout]]:
        """Each layer with the layouts before and after it."""
        stretch = 0
        for layer in layers:
            source = self.layouts[stretch]
            stretch += isinstance(layer, Linear) and layer.routes
            yield layer, source, self.layouts[stretch]


def placements(rounds: Sequence[Layer], blocks: int, lanes: int, costs: Costs) -> dict[Placement, int]:
    """The few placements worth building, each with the cost of its linear layers and keys. Best first."""

    def synthesised(layer: Linear, source: Layout, target: Layout, thorough: bool) -> int:
        return linear_fragment(layer, source, target, costs, thorough).linear_cost

    found = list(_periodic(rounds, blocks, lanes))
    # Fusion pays where the mixing crosses lanes, which more blocks avoid.
    if blocks == 1 and len(fuse_routes(rounds)) < len(rounds):
        found += [replace(placement, fused=True) for placement in found]
    ranked = _sift(rounds, found, _movements, _QUICK, slack=3)
    ranked = _sift(rounds, list(ranked), partial(synthesised, thorough=False), _THOROUGH, _SLACK)
    ranked = _sift(rounds, list(ranked), partial(synthesised, thorough=True), 1, _SLACK)
    kept: dict[Placement, int] = {}
    for placement, cost in ranked.items():
        if not any(all(a <= b for a, b in zip(other.kind, placement.kind)) for other in kept):
            kept[placement] = cost
    return kept


def _sift(
    rounds: Sequence[Layer],
    candidates: list[Placement],
    measure: Callable[[Linear, Layout, Layout], int],
    quota: int,
    slack: float,
) -> dict[Placement, int]:
    """The `quota` cheapest of each kind that come within `slack` of the best, cheapest first."""
    forms = (rounds, fuse_routes(rounds))
    costly = [[layer for layer in layers if isinstance(layer, Linear | AddKey)] for layers in forms]

    def cost(placement: Placement) -> int:
        return sum(
            measure(layer, source, target)
            if isinstance(layer, Linear)
            else len(source.words) + _LOAD * len(set(source.anonymous))
            for layer, source, target in placement.along(costly[placement.fused])
        )

    with ThreadPoolExecutor() as pool:  # The synthesiser lets go of the interpreter.
        costs = dict(zip(candidates, pool.map(cost, candidates)))
    best, taken, kept = min(costs.values()), Counter[tuple[int, ...]](), dict[Placement, int]()
    for placement in sorted(costs, key=lambda each: costs[each] * _PERIOD_GAIN ** (each.period > 1)):
        taken[placement.kind] += 1
        outdone = measure is not _movements and any(other.period < placement.period for other in kept)
        if taken[placement.kind] <= quota and costs[placement] <= slack * best and not outdone:
            kept[placement] = costs[placement]
    return kept


def _periodic(rounds: Sequence[Layer], blocks: int, lanes: int) -> Iterator[Placement]:
    routes = [layer for layer in rounds if isinstance(layer, Linear) and layer.routes]
    demands = _demands(rounds)
    memory = natural(routes[0].matrix.columns, blocks, lanes)

    def placed(cycle: Sequence[Callable[[Demand], Layout]]) -> Placement:
        inner = (cycle[i % len(cycle)](demand) for i, demand in enumerate(demands))
        return Placement((memory, *inner, memory), len(cycle))

    lane_count = lanes.bit_length() - 1
    index_bits = max((demand.box_bits for demand in demands), default=0) + (blocks - 1).bit_length()
    orders = permutations(range(max(index_bits, lane_count)), lane_count)
    slicings = [
        partial(sliced, blocks=blocks, lane_bits=order, wholly=wholly)
        for order in orders
        for wholly in (True, False)
    ]
    if not demands:
        yield placed([])
        return
    usual = Counter([demand for demand in demands if demand.tables] or demands).most_common(1)[0][0]
    fewest = min(len(slicing(usual).words) for slicing in slicings)
    slicing_of = {slicing(usual): slicing for slicing in slicings if len(slicing(usual).words) == fewest}
    for slicing in slicing_of.values():
        yield placed([slicing])

    # Longer periods serve the route that most rounds take, where it is a permutation between S-boxes.
    route = Counter(routes).most_common(1)[0][0]
    if route.matrix.columns != usual.width or not route.matrix.is_permutation:
        return
    moved = partial(_movements, route)
    for first, slicing in slicing_of.items():
        others = sorted((each for each in slicing_of if each != first), key=partial(moved, first))
        for second in sorted(others[:8], key=lambda each: moved(first, each) + moved(each, first))[:3]:
            yield placed([slicing, slicing_of[second]])
        if set(demands) == {Demand(usual.width, usual.tables[:1] * (usual.width // SBOX_BITS))}:
            for orbit in _orbits(first, route.matrix):
                yield Placement((memory, *(orbit * len(demands))[: len(demands)], memory), len(orbit))


def _orbits(start: Layout, route: Matrix) -> Iterator[list[Layout]]:
    """The short cycles that come of following one bit of the S-boxes round after round."""
    for plane in range(SBOX_BITS):
        orbit = [start]
        while len(orbit) <= _MAX_PERIOD and (layout := following(orbit[-1], route, plane)):
            if layout == start:
                yield orbit
                break
            orbit.append(layout)


def _demands(rounds: Sequence[Layer]) -> list[Demand]:
    """For each stretch between two routes. One without S-boxes goes on like the one before it."""
    demands: list[Demand] = []
    for layer in rounds:
        if isinstance(layer, Linear) and layer.routes:
            width = len(layer.matrix.rows)
            demands.append(demands[-1] if demands and demands[-1].width == width else Demand(width, ()))
        elif isinstance(layer, Substitute):
            demands[-1] = Demand(demands[-1].width, layer.tables)
    return demands[:-1]


@lru_cache(maxsize=65536)
def _movements(layer: Linear, source: Layout, target: Layout) -> int:
    """A rough cost: bits that go from one word to another by the same distance can move together."""
    lanes, to, start = source.lanes, target.places, source.places
    bundles = Counter(
        (to[out] // lanes, start[into] // lanes, (to[out] - start[into]) % lanes)
        for out, into in _entries(layer.matrix, source.blocks)
    )
    return sum(1 + 2 * (size < lanes) + 2 * (shift > 0) for (_, _, shift), size in bundles.items())


@lru_cache(maxsize=256)
def _entries(matrix: Matrix, blocks: int) -> list[tuple[int, int]]:
    return [
        (block * len(matrix.rows) + out, block * matrix.columns + into)
        for block in range(blocks)
        for out, row in enumerate(matrix.rows)
        for into in ones(row)
    ]
