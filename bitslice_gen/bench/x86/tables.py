"""Arranges the results of the x86 benchmark as tables."""

from bitslice_gen.bench.formats import Sheet
from bitslice_gen.bench.rows import MEASURED
from bitslice_gen.bench.x86 import TimedResults

_LOAD = {key: key for key in ("cipher", "case", "devices", "blocks", "mode")}


def x86_table(kind: str, results: TimedResults) -> Sheet:
    machine = f"Measured on one core of this machine: {results.cpu}."
    if kind == "throughput":
        headings = {"cipher": "cipher", "strategy": "strategy", "isa": "ISA", "ns_per_byte": "ns per byte"}
        headings |= {"multiple": "x ChaCha20", "peer_multiple": "peer", "two_blocks_ns": "2 blocks, ns"}
        headings |= {"two_blocks_multiple": "2 blocks, x ChaCha20"}
        headings |= {"peer_two_blocks_multiple": "peer, 2 blocks"}
        notes = [
            f"{machine} OpenSSL's ChaCha20 took {results.chacha20_per_byte:.3f} ns a byte.",
            "Peer: the library of Benadjila et al. 2013, as a multiple of ChaCha20 on an AMD Zen 3. "
            "It was not run here.",
        ]
        title, places = "ECB on 256 KiB, and on two blocks, with packing", {"ns_per_byte": 3, "multiple": 2}
        return Sheet(title, headings, results.throughput, notes, places)
    if kind == "use-cases":
        headings = {"strategy": "strategy", "measured_ns_per_block": MEASURED}
        headings |= {"predicted_ns_per_block": "predicted", "predicted_kernel": "with the kernel"}
        note = "Predicted: by the model in section 5 of Benadjila et al. 2013, from measured parts."
        title = "Nanoseconds per block, with a key for each device"
        return Sheet(title, _LOAD | headings, results.use_cases, [machine, note])
    headings = {"best_constant_time": "best in constant time", "fastest": "fastest"}
    return Sheet("The best strategy", _LOAD | headings, results.best, [machine])
