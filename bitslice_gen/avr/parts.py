"""The AVR parts that bsgen knows, with the features and memory sizes of their data sheets."""

from dataclasses import dataclass

from bitslice_gen.errors import unknown


@dataclass(frozen=True)
class Part:
    name: str
    flash: int
    ram: int
    ram_start: int
    has_mul: bool

    @property
    def has_call(self) -> bool:
        """Smaller parts lack `call` and `jmp`, but there `rcall` and `rjmp` reach everywhere."""
        return self.flash > 8 * 1024

    @property
    def return_bytes(self) -> int:
        """The size of a return address. Each byte costs a cycle in a call and another in its `ret`."""
        return 3 if self.flash > 128 * 1024 else 2


PARTS = {
    part.name: part
    for part in (
        Part("atmega128", flash=128 * 1024, ram=4096, ram_start=0x100, has_mul=True),
        Part("atmega328p", flash=32 * 1024, ram=2048, ram_start=0x100, has_mul=True),
        Part("atmega2560", flash=256 * 1024, ram=8192, ram_start=0x200, has_mul=True),
        Part("attiny85", flash=8 * 1024, ram=512, ram_start=0x60, has_mul=False),
    )
}


def find_part(name: str) -> Part:
    if name not in PARTS:
        raise unknown("MCU", name, PARTS)
    return PARTS[name]
