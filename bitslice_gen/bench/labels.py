"""Places labels beside their points so that they cover nothing. Lengths are in the points of a font."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

from matplotlib.transforms import Bbox

Spot = tuple[float, float]

_MARK_RADIUS, _PADDING = 4, (1.9, 1)
_BESIDE = 6
_DISTANCES = (_BESIDE, 12, 18, 26, 36, 48, 62, 80, 100, 130, 170, 220)
_ANGLES = (0, 180, 90, 270, 30, 330, 150, 210, 60, 300, 120, 240, 15, 345, 165, 195)
# Each of these flaws counts for as much as this distance from the point.
_COVERING, _CROSSING, _RIVAL = 10_000, 60, 15


class Panel:
    """A panel with its marks and one line, which fills up as labels are placed."""

    def __init__(self, frame: Bbox, points: Sequence[Spot], line: Sequence[Spot]) -> None:
        self._frame, self._points = frame, points
        self._marks = [Bbox([point, point]).padded(_MARK_RADIUS) for point in points]
        self._labels: list[Bbox] = []
        self._lines = [dot for start, end in pairwise(line) for dot in _dots(start, end)]

    def most_crowded_first(self) -> list[int]:
        crowds = [sum(1 / (1 + math.dist(point, other)) for other in self._points) for point in self._points]
        return sorted(range(len(crowds)), key=crowds.__getitem__, reverse=True)

    def place(self, index: int, width: float, height: float) -> tuple[Bbox, Spot | None]:
        """The label's box, and if that is not beside its point, where a line from the point should end."""
        point, others = self._points[index], self._marks[:index] + self._marks[index + 1 :]
        least, best = math.inf, (0, Bbox.null())
        for distance, angle in product(_DISTANCES, _ANGLES):
            if distance >= least:
                break
            box = _box(point, distance, angle, width, height)
            if (harm := distance + self._harm(point, box, others)) < least:
                least, best = harm, (distance, box)
        distance, box = best
        self._labels.append(box)
        self._lines += _dots(point, _nearest(box, point))
        return box, _nearest(box, point) if distance > _BESIDE else None

    def _harm(self, point: Spot, box: Bbox, others: Sequence[Bbox]) -> float:
        outside = not (self._frame.contains(*box.min) and self._frame.contains(*box.max))
        if covered := outside + box.padded(*_PADDING).count_overlaps([*self._marks, *self._labels]):
            return _COVERING * covered
        crosses = any(box.contains(*dot) for dot in self._lines)
        obstacles = [*self._labels, *(mark for mark in others if not mark.contains(*point))]
        crossed = any(
            Bbox([dot, dot]).count_overlaps(obstacles) for dot in _dots(point, _nearest(box, point))
        )
        # A label that stands beside another point may be taken for that point's.
        return _CROSSING * (crosses + crossed) + _RIVAL * box.padded(_MARK_RADIUS).count_overlaps(others)


def _box(point: Spot, distance: int, angle: int, width: float, height: float) -> Bbox:
    """A box whose nearest side or corner lies at that distance and angle from the point."""

    def start(centre: float, direction: float, extent: float) -> float:
        return centre + distance * direction - extent * (1 - (direction > 0.1) + (direction < -0.1)) / 2

    dx, dy = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return Bbox.from_bounds(start(point[0], dx, width), start(point[1], dy, height), width, height)


def _nearest(box: Bbox, point: Spot) -> Spot:
    return min(max(point[0], box.x0), box.x1), min(max(point[1], box.y0), box.y1)


def _dots(start: Spot, end: Spot) -> list[Spot]:
    """Points along a line, closer together than any label is high."""
    (x0, y0), (x1, y1), count = start, end, 1 + int(math.dist(start, end) / 4)
    return [(x0 + (x1 - x0) * i / count, y0 + (y1 - y0) * i / count) for i in range(count)]
