"""What a search returns and a build takes. It stands apart so that a build need not import the search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Circuit:
    """The best circuit that a search found, verified on every input."""

    table: str
    cost: int
    lower_bound: int
    proved_optimal: bool
    report: Mapping[str, Any] = field(repr=False)
    """What `bsgen sbox --json` prints, with the gates and any AVR code."""
