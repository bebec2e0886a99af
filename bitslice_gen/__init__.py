"""bsgen: a compiler for bitsliced block ciphers. The names here are its whole public API."""

from bitslice_gen.description.bits import Bits, cat, constant
from bitslice_gen.description.cipher import cipher
from bitslice_gen.description.steps import SBox, layer

__all__ = ["Bits", "SBox", "cat", "cipher", "constant", "layer"]
