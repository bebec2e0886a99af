"""The AVR parts that bsgen knows, with the features and memory sizes of their data sheets."""

import re
from dataclasses import dataclass

from bitslice_gen.errors import InputError, unknown
from bitslice_gen.support.hashing import hashed_once


@hashed_once
@dataclass(frozen=True)
class Part:
    name: str
    flash: int
    ram: int
    ram_start: int
    has_mul: bool

    @property
    def ram_end(self) -> int:
        """The first address past the RAM."""
        return self.ram_start + self.ram

    @property
    def has_call(self) -> bool:
        """Smaller parts lack `call` and `jmp`, but there `rcall` and `rjmp` reach everywhere."""
        return self.flash > 8 * 1024

    @property
    def return_bytes(self) -> int:
        """The size of a return address. Each byte costs a cycle in a call and another in its `ret`."""
        return 3 if self.flash > 128 * 1024 else 2


# The parts with MOVW that both avr-gcc 5.4 and simavr 1.6 have: KiB of flash, bytes of RAM, its start.
# simavr lists the atmega16m1 too, but crashes as it sets that part up.
_MEMORIES = {
    "at90usb162": (16, 512, 0x100),
    "atmega8": (8, 1024, 0x60),
    "atmega16": (16, 1024, 0x60),
    "atmega32": (32, 2048, 0x60),
    "atmega32u4": (32, 2560, 0x100),
    "atmega48 atmega48p atmega48pa": (4, 512, 0x100),
    "atmega88 atmega88p atmega88pa": (8, 1024, 0x100),
    "atmega128": (128, 4096, 0x100),
    "atmega128rfa1 atmega128rfr2": (128, 16384, 0x200),
    "atmega164p atmega164pa": (16, 1024, 0x100),
    "atmega168 atmega168p atmega168pa": (16, 1024, 0x100),
    "atmega324a atmega324p atmega324pa": (32, 2048, 0x100),
    "atmega328 atmega328p": (32, 2048, 0x100),
    "atmega644 atmega644p": (64, 4096, 0x100),
    "atmega1280 atmega1281": (128, 8192, 0x200),
    "atmega1284 atmega1284p": (128, 16384, 0x100),
    "atmega2560": (256, 8192, 0x200),
    "attiny13 attiny13a": (1, 64, 0x60),
    "attiny24 attiny25 attiny2313 attiny2313a": (2, 128, 0x60),
    "attiny44 attiny45 attiny4313": (4, 256, 0x60),
    "attiny84 attiny85": (8, 512, 0x60),
}

PARTS = {
    name: Part(name, kib * 1024, ram, ram_start, has_mul=name.startswith("atmega"))
    for names, (kib, ram, ram_start) in _MEMORIES.items()
    for name in names.split()
}

# The first classic cores and the reduced core.
_WITHOUT_MOVW = re.compile(
    r"at90[sc]\d{4}|at43usb3(20|55)|at76c711|atmega103|attiny(4|5|9|10|11|12|15|20|22|26|28|40|102|104)"
)

# XMEGA, tinyAVR 0/1/2, megaAVR 0, and AVR Dx and Ex. Their timing differs from the classic core's.
_NOT_SIMULATED = re.compile(
    r"atxmega\w+|attiny(2|4|8|16|32)[012][2467]|atmega(8|16|32|48)0[89]|avr\d+[de][a-z]\d+"
)


def find_part(name: str) -> Part:
    if name in PARTS:
        return PARTS[name]
    if _WITHOUT_MOVW.fullmatch(name):
        cause = "has no MOVW instruction, which the generated code needs"
    elif _NOT_SIMULATED.fullmatch(name):
        cause = "has a core that simavr does not simulate, so code for it cannot be validated"
    else:
        raise unknown("MCU", name, PARTS)
    raise InputError(f"The {name} {cause}. Choose one of the parts that `bsgen list` shows.")
