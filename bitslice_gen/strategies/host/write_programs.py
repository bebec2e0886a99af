"""The word programs of a host plan, one for each kind of word.

They hold all that depends on the cipher. A target adds the packing of blocks into words, and the modes.
"""

from dataclasses import dataclass

from bitslice_gen.strategies.host.plan import HostPlan
from bitslice_gen.strategies.host.write_limbs import write_limbs
from bitslice_gen.strategies.host.write_nibbles import write_nibbles
from bitslice_gen.strategies.host.write_slices import Slices, write_slices
from bitslice_gen.words.ir import Program


@dataclass(frozen=True)
class HostPrograms:
    limbs: Program
    nibbles: Program
    slices: Slices | None

    def __str__(self) -> str:
        programs = {"limbs": self.limbs, "nibbles": self.nibbles}
        if slices := self.slices:
            programs["circuits"] = slices.circuits
            programs |= {"one key": slices.one_key, "many keys": slices.many_keys}
        return "\n".join(f"== {name}\n{program}" for name, program in programs.items() if program.routines)


def write_host(plan: HostPlan) -> HostPrograms:
    slices = write_slices(plan.sliced) if plan.sliced else None
    return HostPrograms(write_limbs(plan), write_nibbles(plan), slices)
