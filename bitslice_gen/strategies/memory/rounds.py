"""One direction of a cipher as a sequence of sweeps, with what each run of them adds to the state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bitslice_gen.contract.machine import Machine
from bitslice_gen.layers.additions import Addition, MergedLayer, merge_additions
from bitslice_gen.layers.constants import gather_constants
from bitslice_gen.layers.ir import (
    Layer,
    LayeredCipher,
    Linear,
    Multiply,
    Substitute,
    widths_along,
)
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.common.circuits import Circuits
from bitslice_gen.strategies.common.context import Context, Slot
from bitslice_gen.strategies.common.layout import Demand, natural, sliced
from bitslice_gen.strategies.memory.graph import Flips, WideLayer, widen
from bitslice_gen.strategies.memory.tiles import Sweep, sweep
from bitslice_gen.support.gf2 import select_bits

_TEMPORARIES = 4
"""The working registers that a tile leaves to its circuits."""


class Summand(NamedTuple):
    """What one `Addition` adds."""

    constant: int
    key_bits: int = 0
    slot: Slot | None = None
    """The round key, packed in its natural order, without the words that are always zero."""


class Link(NamedTuple):
    """A layer of the cipher, and its work on whole words."""

    layer: MergedLayer
    wide: WideLayer
    summand: Summand | None = None


class Run(NamedTuple):
    sweep: Sweep
    summands: tuple[Summand, ...]


def chain(layers: Sequence[Layer], cipher: LayeredCipher, circuits: Circuits, machine: Machine) -> list[Link]:
    """The layers on whole words. A round key and the constant beside it are one addition."""
    # Where the state widens, the S-boxes' results join bits that get no key to take their NOTs.
    free_nots = all(layer.matrix.is_square for layer in layers if isinstance(layer, Linear))
    kernels = _kernels(layers, circuits, free_nots)
    masks = {table: (kernel.input_mask, kernel.output_mask) for table, kernel in kernels.items()}
    merged = merge_additions(gather_constants(layers, masks))
    widths = widths_along(merged, cipher.block_bits)
    constant_bits: dict[int, int] = defaultdict(int)
    for layer, width in zip(merged, widths):
        constant_bits[width] |= layer.constant if isinstance(layer, Addition) else 0

    links: list[Link] = []
    for layer, width in zip(merged, widths):
        match layer:
            case Addition(int(key), constant):
                bits = cipher.key_masks[key]
                words = tuple(
                    word for word in natural(width, 1, machine.lanes).words if select_bits(bits, word)
                )
                slot = Slot(key, words, (0,) * len(words))
                links.append(Link(layer, Flips(bits | constant_bits[width]), Summand(constant, bits, slot)))
            case Addition(None, constant) if constant_bits[width]:
                links.append(Link(layer, Flips(constant_bits[width]), Summand(constant)))
            case Linear() | Substitute() | Multiply():
                links.append(Link(layer, widen(layer, width, kernels, machine)))
    return links


def served(links: Sequence[Link], context: Context) -> tuple[Context, list[Link]]:
    """A context that holds each round key once, and the chain that reads it.

    A key that is new to the context takes in the constant beside its first use. Other uses make up for it.
    """
    wanted: dict[int, Slot] = {}
    for constant, key_bits, slot in filter(None, (link.summand for link in links)):
        if slot:
            constants = tuple(select_bits(constant & key_bits, word) for word in slot.words)
            wanted.setdefault(slot.key, replace(slot, constants=constants))
    context, slots = context.serving([*wanted.values()], share=True)
    placed = dict(zip(wanted, slots))

    def reading(link: Link) -> Link:
        if not (link.summand and link.summand.slot):
            return link
        slot = placed[link.summand.slot.key]
        folded = sum(constant << (word[0] or 0) for word, constant in zip(slot.words, slot.constants))
        return link._replace(
            summand=link.summand._replace(constant=link.summand.constant ^ folded, slot=slot)
        )

    return context, list(map(reading, links))


def cut(links: Sequence[Link], block_bits: int, depth: int, machine: Machine) -> tuple[Run, ...]:
    """Cuts the chain into sweeps of at most `depth` nonlinear layers.

    Each cut depends only on the layers just ahead, so rounds that are alike give sweeps that are alike.
    """
    runs, addresses = [], tuple(range(block_bits))
    while links:
        fitting = dict(_fitting(links, addresses, depth, machine))
        # After a linear layer the copies of a bit are still equal, and are stored only once.
        length = min(
            fitting,
            key=lambda n: (
                n < len(links),
                not isinstance(links[n - 1].layer, Linear),
                fitting[n].traffic / n,
            ),
        )
        runs.append(Run(fitting[length], tuple(link.summand for link in links[:length] if link.summand)))
        links, addresses = links[length:], fitting[length].addresses
    return tuple(runs)


def _fitting(
    links: Sequence[Link], addresses: tuple[int, ...], depth: int, machine: Machine
) -> Iterator[tuple[int, Sweep]]:
    """The sweeps of the first layers, with their number, while the tiles fit the registers."""
    for length, link in enumerate(links, 1):
        depth -= isinstance(link.layer, Substitute | Multiply)
        if depth < 0:
            return
        found = sweep(
            tuple(link.wide for link in links[:length]), addresses, machine.lanes, last=length == len(links)
        )
        if length > 1 and found.pressure > machine.registers.working - _TEMPORARIES:
            return
        yield length, found


def _kernels(layers: Sequence[Layer], circuits: Circuits, free_nots: bool) -> dict[Table, Kernel]:
    """Each is chosen for two side by side, if a layer has that many."""
    chosen: dict[Table, Kernel] = {}
    for layer in dict.fromkeys(layer for layer in layers if isinstance(layer, Substitute)):
        for table in (table for table in layer.tables if table not in chosen):
            boxes = Substitute((table,) * min(layer.tables.count(table), 2), layer.title)
            layout = sliced(Demand(boxes.width, boxes.tables), 1, ())
            tight = replace(circuits, working_words=boxes.width + _TEMPORARIES)
            chosen |= tight.choose([(boxes, layout, layout)], free_nots=free_nots, in_place=False)
    return chosen
