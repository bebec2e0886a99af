"""Orders a graph into tiles, so that a word goes through many circuits between its load and its store."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.strategies.memory.graph import Addend, Node, WideLayer, batches, connect
from bitslice_gen.support.gf2 import ones


class Group(NamedTuple):
    """Loads, or else nodes that run side by side, and then the stores of what is finished."""

    loads: tuple[int, ...]
    """A value that comes from memory has its address for a number."""
    nodes: tuple[Node, ...]
    stores: tuple[tuple[int, int], ...]
    """Each is an address and a value."""


Tile = tuple[Group, ...]


@dataclass(frozen=True)
class Sweep:
    """Reads the state from one buffer, takes it through some layers, and writes it to the other."""

    tiles: tuple[Tile, ...]
    addresses: tuple[int, ...]
    """Where it leaves each bit."""

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.addresses)

    @cached_property
    def groups(self) -> list[Group]:
        return [group for tile in self.tiles for group in tile]

    @cached_property
    def traffic(self) -> int:
        return sum(len(group.loads) + len(group.stores) for group in self.groups)

    @cached_property
    def pressure(self) -> int:
        """The most words that are in registers between two groups."""
        live, most = set[int](), 0
        for loads, nodes, stores in reversed(self.groups):
            live.update(value for _, value in stores)
            most = max(most, len(live))
            live.difference_update(value for node in nodes for value in node.outputs)
            live.update(value for node in nodes for value in node.inputs)
            most = max(most, len(live))
            live.difference_update(loads)
        return most


@lru_cache(maxsize=4096)
def sweep(layers: tuple[WideLayer, ...], addresses: tuple[int, ...], lanes: int, *, last: bool) -> Sweep:
    """Bits are stored in their order. Equal ones share an address, except after the `last` sweep."""
    nodes, state = connect(layers, addresses)
    stored, in_memory = state if last else list(dict.fromkeys(state)), set(addresses)
    unstored: dict[int, list[int]] = defaultdict(list)
    for address, value in enumerate(stored):
        unstored[value].append(address)

    def group(loads: Sequence[int], members: Sequence[Node]) -> Group:
        values = [*loads, *(value for node in members for value in node.outputs)]
        stores = sorted((address, value) for value in values for address in unstored.pop(value, ()))
        return Group(tuple(loads), tuple(members), tuple(stores))

    tiles = []
    for tile in _tiles(nodes, in_memory):
        groups, unloaded = list[Group](), set(in_memory)
        for members in _side_by_side(tile, lanes):
            loads = unloaded.intersection(value for node in members for value in node.inputs)
            unloaded -= loads
            groups += group(sorted(loads), ()), group((), members)
        tiles.append(tuple(groups))
    if passing := sorted(unstored):
        tiles.append(tuple(group(loads, ()) for loads in batches(passing, lanes)))
    return Sweep(tuple(tiles), tuple(range(len(state)) if last else map(stored.index, state)))


def _tiles(nodes: Sequence[Node], in_memory: set[int]) -> list[list[Node]]:
    """Always finishes the result that lacks the fewest nodes. A tile ends when several of those must load."""
    cones: list[int] = []
    cone_of: dict[int, int] = {}
    needed = loading = 0
    for i, node in enumerate(nodes):
        before = reduce(or_, (cone_of.get(value, 0) for value in node.inputs), 0)
        cones.append(before | 1 << i)
        cone_of.update(dict.fromkeys(node.outputs, cones[-1]))
        needed |= before
        loading |= (not in_memory.isdisjoint(node.inputs)) << i

    waiting = [cone for i, cone in enumerate(cones) if not needed >> i & 1]
    tiles: list[int] = []
    while waiting:
        cone = min(waiting, key=int.bit_count)
        joins = tiles and (cone.bit_count() == 1 or not cone & loading)
        tiles.append(cone | tiles.pop() if joins else cone)
        waiting = [other & ~cone for other in waiting if other != cone]
    return [[nodes[i] for i in ones(tile)] for tile in tiles]


def _side_by_side(nodes: Sequence[Node], lanes: int) -> Iterator[list[Node]]:
    """Two like S-boxes can share their copies, and additions from one word of a key can share its load."""

    def kind(node: Node) -> object:
        work = node.work
        return (work.addition, work.bits[0] // lanes) if isinstance(work, Addend) else work

    for _, alike in groupby(nodes, kind):
        members: list[Node] = []
        for node in alike:
            most = 2 if isinstance(node.work, Kernel | Addend) else 1
            if len(members) == most or any(set(each.outputs) & set(node.inputs) for each in members):
                yield members
                members = []
            members.append(node)
        yield members
