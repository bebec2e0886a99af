"""Sets measured rows beside the published ones, in the order in which they are shown."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bitslice_gen.bench.merit import Metrics, rate
from bitslice_gen.bench.published import published_rows
from bitslice_gen.bench.rows import MEASURED, Row
from bitslice_gen.bench.scenarios import SCENARIOS
from bitslice_gen.bench.tables import Sheet, tables


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    least: dict[int, Metrics]
    weights: Metrics

    def tables(self, kind: str) -> list[Sheet]:
        return tables(kind, self.rows, self.least, self.weights)


def compare(
    measured: Sequence[Row], ciphers: Collection[str] | None, scenarios: Collection[int], weights: Metrics
) -> Comparison:
    """Adds the published rows of `ciphers`, or for None of all.

    Merit is relative to all that is published, shown or not, so that it can be compared between runs.
    """
    published = [row for row in published_rows() if row["scenario"] in scenarios]
    least = rate([*measured, *published], weights)
    rows = [*measured, *(row for row in published if ciphers is None or row["cipher"] in ciphers)]
    order = list(dict.fromkeys(row["cipher"] for row in rows))

    def place(row: Row) -> tuple[int, int, int]:
        rank = 0 if row["source"] == MEASURED else row["cycles"]
        return list(SCENARIOS).index(row["scenario"]), order.index(row["cipher"]), rank

    return Comparison(sorted(rows, key=place), least, weights)
