from itertools import combinations
from random import Random

import pytest

from bitslice_gen.bench.plot import draw, pareto_front, picture
from bitslice_gen.bench.published import published_rows
from bitslice_gen.bench.rows import MEASURED, new_row
from bitslice_gen.bench.scenarios import SCENARIOS
from bitslice_gen.errors import InputError


def point(flash, cycles, name="x", **changes):
    return new_row(name, SCENARIOS[2], MEASURED, cycles, 8) | {"flash": flash, **changes}


def test_the_front_holds_the_comparable_points_that_nothing_beats():
    rows = [point(300, 50), point(100, 90), point(200, 90), point(100, 95), point(50, 10, comparable=False)]
    assert [(row["flash"], row["cycles"]) for row in pareto_front(rows)] == [(100, 90), (300, 50)]


def test_labels_cover_neither_each_other_nor_a_point_and_stay_in_their_panel():
    rng = Random(0)
    crowd = [point(rng.randint(2400, 2700), rng.randint(3300, 4300), f"cipher-{i}") for i in range(12)]
    rows = [row for row in published_rows() if row["scenario"] == 2 and row["flash"]] + crowd + crowd[:2]
    (axes,) = draw(rows).axes
    boxes = [label.get_window_extent() for label in axes.texts]
    points = axes.transData.transform([(row["flash"], row["cycles"]) for row in rows])
    assert len(boxes) == len(rows)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert not any(box.contains(*each) for box in boxes for each in points)
    assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for box in boxes)


def test_a_name_is_not_read_as_mathematics_and_the_file_repeats():
    rows = [point(100, 100, r"$\nonsense{$")]
    assert picture(rows, "svg") == picture(rows, "svg")


def test_nothing_to_draw_is_refused():
    with pytest.raises(InputError, match="nothing to plot"):
        draw([point(None, 100)])
