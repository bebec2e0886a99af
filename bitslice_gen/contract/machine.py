"""What the bulk strategy needs to know of a target."""

from typing import NamedTuple

from bitslice_gen.linear import Costs


class Machine(NamedTuple):
    lanes: int
    state_words: int
    """The most that one network may take or leave."""
    working_words: int
    """The registers that the pointers leave."""
    costs: Costs
