"""Lays a circuit out as a picture, level by level from left to right, and reads the picture back."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from xml.etree import ElementTree

from bitslice_gen.errors import CheckError
from bitslice_gen.sbox.circuit import Circuit, Gate
from bitslice_gen.sbox.gates import KINDS
from bitslice_gen.sbox.printing.statements import node_names

_COLUMN, _ROW, _MARGIN, _HEADING = 130, 44, 50, 50
_BOX_WIDTH, _BOX_HEIGHT, _PORT_GAP = 64, 28, 9
_SWEEPS = 8


@dataclass(frozen=True)
class Box:
    name: str
    label: str
    style: str
    x: int
    y: int


@dataclass(frozen=True)
class Wire:
    source: str
    target: str
    path: str


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    boxes: list[Box]
    wires: list[Wire]
    """Those into one box are in the order of its operands."""
    box_width: int = _BOX_WIDTH
    box_height: int = _BOX_HEIGHT


Place = tuple[int, int]
"""A node and a column: its box in its own column, and its wire passing through in later ones."""


def draw(circuit: Circuit) -> Picture:
    """A layered drawing. A long wire has a row of its own in each column, so it never crosses a box."""
    outputs = len(circuit.outputs)
    names = node_names(circuit) + [f"y{bit}" for bit in range(outputs)]
    levels = circuit.levels + [max(circuit.levels) + 1] * outputs
    operands = [()] * circuit.inputs + [gate.operands for gate in circuit.gates]
    operands += [(output,) for output in circuit.outputs]

    feeds: dict[Place, list[Place]] = {}
    for node, level in enumerate(levels):
        feeds[node, level] = [(operand, level - 1) for operand in operands[node]]
        for operand in operands[node]:
            feeds |= {(operand, at): [(operand, at - 1)] for at in range(levels[operand] + 1, level)}
    rows = _untangle(feeds)
    top = min(rows.values())

    def centre(place: Place) -> tuple[int, int]:
        return _MARGIN + _COLUMN * place[1], _HEADING + _ROW // 2 + round(_ROW * (rows[place] - top))

    def wire(source: int, target: int, port: int) -> Wire:
        stops = [centre((source, at)) for at in range(levels[source], levels[target])]
        x, y = centre((target, levels[target]))
        # Ports go by the height of their sources where the order of the operands does not matter.
        if len(operands[target]) == 2 and circuit.gates[target - circuit.inputs].op not in ("andn", "orn"):
            heights = [rows[place] for place in feeds[target, levels[target]]]
            port = port if heights[0] <= heights[1] else 1 - port
        stops.append((x, y + round(_PORT_GAP * (port - (len(operands[target]) - 1) / 2))))
        half, bend = _BOX_WIDTH // 2, _COLUMN // 2
        path = f"M{stops[0][0]},{stops[0][1]}"
        for (x0, y0), (x1, y1) in pairwise(stops):
            path += f" H{x0 + half} C{x0 + bend},{y0} {x0 + bend},{y1} {x1 - half},{y1}"
        return Wire(names[source], names[target], path)

    ops = dict(enumerate((gate.op for gate in circuit.gates), circuit.inputs))
    boxes = []
    for node, name in enumerate(names):
        style = "port" if node not in ops else "linear" if KINDS[ops[node]].is_linear else "nonlinear"
        label = ops[node].upper() if node in ops else name
        boxes.append(Box(name, label, style, *centre((node, levels[node]))))
    wires = [wire(each, node, port) for node in range(len(names)) for port, each in enumerate(operands[node])]
    width, height = 2 * _MARGIN + _COLUMN * levels[-1], max(centre(each)[1] for each in rows) + _ROW
    return Picture(width, height, boxes, wires)


def _untangle(feeds: dict[Place, list[Place]]) -> dict[Place, float]:
    """Rows with few crossings: each column but the ends is sorted by the mean row of its neighbours."""
    columns = [[place for place in feeds if place[1] == at] for at in range(max(at for _, at in feeds) + 1)]
    fed: dict[Place, list[Place]] = {place: [] for place in feeds}
    for place, sources in feeds.items():
        for source in sources:
            fed[source].append(place)

    def centred(column: list[Place]) -> dict[Place, float]:
        return {place: row - (len(column) - 1) / 2 for row, place in enumerate(column)}

    rows = {place: row for column in columns for place, row in centred(column).items()}
    for _ in range(_SWEEPS):
        for neighbours, order in ((fed, columns[-2:0:-1]), (feeds, columns[1:-1])):
            for column in order:
                column.sort(key=lambda place: fmean(rows[each] for each in neighbours[place] or [place]))
                rows |= centred(column)
    return rows


def from_svg(text: str, input_mask: int, output_mask: int) -> Circuit:
    """The circuit that a picture's labels and wires show."""
    root = ElementTree.fromstring(text)
    labels = {box.attrib["id"]: box.findtext("{*}text", "") for box in root.iterfind(".//{*}g[@id]")}
    nodes = {name: node for node, name in enumerate(labels)}
    sources: dict[str, list[int]] = {name: [] for name in labels}
    for wire in root.iterfind(".//{*}path"):
        sources[wire.attrib["data-to"]].append(nodes[wire.attrib["data-from"]])
    gates = tuple(Gate(labels[name].lower(), tuple(sources[name])) for name in labels if name[0] == "t")
    if any(len(sources[name]) != 1 for name in labels if name[0] == "y"):
        raise CheckError("an output does not have one wire")
    outputs = tuple(sources[name][0] for name in labels if name[0] == "y")
    return Circuit(sum(name[0] == "x" for name in labels), gates, outputs, input_mask, output_mask)
