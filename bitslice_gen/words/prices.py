"""How a strategy learns what an operation costs, without knowing the instructions."""

from typing import Protocol

from bitslice_gen.contract.machine import Cost
from bitslice_gen.linear import Network
from bitslice_gen.sbox.circuit import Kernel
from bitslice_gen.words.ir import Op


class Pricer(Protocol):
    def price(self, op: Op) -> Cost:
        """Of the instructions that it is selected to, with the copies that allocation is likely to leave."""

    def displaced(self, circuit: Kernel | Network) -> int:
        """How many of its results end in another register than the input of the same number."""
