"""The work that is measured. The numbers are those of FELICS (Dinu et al. 2015)."""

from dataclasses import dataclass

from bitslice_gen.contract.capi import Operation
from bitslice_gen.errors import InputError

_TITLES = (
    "One block: encryption, without the key schedule",
    "Scenario 1: key schedule, then CBC encryption and decryption of 128 bytes",
    "Scenario 2: CTR on 16 bytes, with the round keys in flash",
)


@dataclass(frozen=True)
class Scenario:
    number: int
    operations: tuple[Operation, ...]
    """Each is called once. Together they are the build whose flash counts."""
    length: int
    """The bytes of the message, which is then filled up to whole blocks."""
    counts_init: bool = False
    built_in_key: bool = False
    aside: tuple[Operation, ...] = ()
    """Built apart and reported, but in no total."""

    @property
    def title(self) -> str:
        return _TITLES[self.number]

    def blocks(self, block_bytes: int) -> int:
        return -(-self.length // block_bytes)


SCENARIOS = {
    1: Scenario(1, (Operation.CBC_ENCRYPT, Operation.CBC_DECRYPT), 128, counts_init=True),
    2: Scenario(2, (Operation.CTR,), 16, built_in_key=True),
    0: Scenario(0, (Operation.ENCRYPT,), 1, aside=(Operation.DECRYPT,)),
}
USUAL = (1, 2)


def find_scenario(number: int) -> Scenario:
    if number not in SCENARIOS:
        raise InputError(f"There is no scenario {number!r}. Choose 1, 2, or 0 for one block.")
    return SCENARIOS[number]
