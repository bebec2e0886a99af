"""The model of Benadjila, Guo, Lomné and Peyrin (SAC 2013, section 5): the time per block, from its parts."""

from dataclasses import dataclass
from typing import NamedTuple


class Workload(NamedTuple):
    """Each device has a key of its own, and a message of so many blocks."""

    devices: int
    blocks: int
    serial: bool

    @property
    def mode(self) -> str:
        return "serial" if self.serial else "parallel"


USE_CASES = {
    1: Workload(1, 1, serial=False),
    2: Workload(1, 1000, serial=False),
    3: Workload(1, 1000, serial=True),
    4: Workload(1000, 1, serial=False),
    5: Workload(1000, 1000, serial=False),
    6: Workload(1000, 1000, serial=True),
}


@dataclass(frozen=True)
class Parts:
    """One kernel's times, in any one unit. The paper's names are in brackets."""

    kernel: str
    blocks: int
    """The blocks that it encrypts at once (P_E)."""
    keys: int
    """The keys that it expands at once (P_KS)."""
    encrypt: float
    """For all those blocks (t_E)."""
    schedule: float
    """For all those keys (t_KS)."""
    packing: float = 0
    """To pack and unpack one block (t_pack + t_unpack)."""
    key_packing: float = 0
    """To pack one key (t_packKS)."""

    def per_block(self, load: Workload) -> float:
        """The paper's formulas. They fill a batch from several devices, which takes a key for each lane."""
        devices, blocks = load.devices if self.keys == self.blocks else 1, load.blocks
        batches = -(-devices // self.blocks) * blocks if load.serial else -(-devices * blocks // self.blocks)
        whole = batches * self.encrypt + -(-devices // self.keys) * self.schedule
        return whole / (devices * blocks) + self.packing + self.key_packing / blocks
