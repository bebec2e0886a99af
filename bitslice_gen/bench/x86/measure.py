"""Times one build of one cipher, and the yardstick, on this machine."""

import platform
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bitslice_gen.bench.x86.model import Parts, Workload
from bitslice_gen.errors import BsgenError
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.c.check import built, check, host_compiler
from bitslice_gen.targets.c.emit import Emitted
from bitslice_gen.targets.c.kernels import ISAS, InstructionSet

BULK_BYTES = 256 << 10
_CHACHA20 = ("speed", "-evp", "chacha20", "-bytes", "16384", "-seconds", "1", "-mr")


@dataclass(frozen=True)
class Timings:
    emitted: Emitted
    nanoseconds: Mapping[str, float]
    """By the names that the timing program prints."""

    @property
    def isa(self) -> InstructionSet:
        return ISAS[int(self.nanoseconds["isa"])]

    def per_block(self, load: Workload) -> float:
        return self.nanoseconds[f"{load.mode}.{load.devices}.{load.blocks}"] / (load.devices * load.blocks)

    def parts(self) -> Iterator[Parts]:
        """For each kernel that this CPU uses. A bitsliced one has a form for one key, and one for many."""
        init = self.nanoseconds["init"]
        for kernel, _ in self.emitted.selection.ladders[self.isa]:
            name, lanes = kernel.name, kernel.lanes
            paths = ((*key.partition("."), time) for key, time in self.nanoseconds.items())
            own = {part: time for owner, _, part, time in paths if owner == name}
            if not kernel.is_sliced:
                yield Parts(name, lanes, 1, own["encrypt"], init)
                continue
            packing = (own["pack"] + own["unpack"]) / lanes
            yield Parts(name, lanes, 1, own["encrypt"], init, packing, own["spread"])
            keyed = own["encrypt_keys"], own["schedule"], packing, own["pack_keys"] / lanes
            yield Parts(f"{name}, many keys", lanes, lanes, *keyed)


def require_tools() -> str:
    """The compiler."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        raise BsgenError(f"This machine is {platform.machine()}. Run the x86 benchmark on an x86-64 one.")
    compiler = host_compiler()
    if not compiler or not shutil.which("openssl"):
        raise BsgenError(
            f"{'openssl' if compiler else 'A C compiler'} was not found. The x86 benchmark needs it "
            "(on Debian: apt install gcc openssl)."
        )
    return compiler


def time_build(emitted: Emitted, loads: Sequence[Workload]) -> Timings:
    check(emitted)
    counts = dict.fromkeys((load.devices, load.blocks) for load in loads)
    with built(emitted, "c/timer.c.j2", [require_tools(), "-O2"]) as timer:
        printed = run_tool(timer, *(str(count) for pair in counts for count in pair))
    return Timings(emitted, {name: float(time) for name, time in map(str.split, printed.splitlines())})


def chacha20_per_byte() -> float:
    """Nanoseconds of CPU time, as `openssl speed` finds them."""
    found = re.search(r"(?im)^\+F:\d+:chacha20:([\d.]+)", run_tool("openssl", *_CHACHA20))
    if not found or not float(found[1]):
        raise BsgenError("`openssl speed` gave no figure for ChaCha20. Install OpenSSL 1.1.1 or later.")
    return 1e9 / float(found[1])


def cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"(?m)^model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor()
