"""The cycles of each instruction on the classic AVR core."""

from functools import cache

from bitslice_gen.backend.processor import Timing
from bitslice_gen.targets.avr.isa import OPCODES
from bitslice_gen.targets.avr.parts import Part


@cache
def timing(part: Part) -> Timing:
    """What is not listed takes one cycle. With what it may skip, `sbrc` takes two either way."""
    cycles = {
        "holds": 0,
        "adiw sbiw mul ld ldd st std push pop rjmp sbrc+eor sbrc+swap": 2,
        "lpm jmp": 3,
        "rcall": 1 + part.return_bytes,
        "call ret": 2 + part.return_bytes,
    }
    listed = {mnemonic: count for mnemonics, count in cycles.items() for mnemonic in mnemonics.split()}
    return Timing(dict.fromkeys(OPCODES, 1) | listed, taken=1)
