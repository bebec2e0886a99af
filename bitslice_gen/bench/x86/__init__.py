"""The x86 benchmark: throughput beside ChaCha20, and the strategies under a server's different loads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bitslice_gen.bench.published import PEER
from bitslice_gen.bench.rows import MEASURED
from bitslice_gen.bench.x86 import measure
from bitslice_gen.bench.x86.measure import BULK_BYTES, Timings
from bitslice_gen.bench.x86.model import USE_CASES, Workload
from bitslice_gen.contract.capi import Operation
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.description.load import built_in
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import unvalidated
from bitslice_gen.errors import InputError
from bitslice_gen.strategies.common.circuits import Progress
from bitslice_gen.strategies.host.plan import UnsuitedError

TimedRow = dict[str, Any]

STRATEGIES = ("table", "vperm", "bitslice", "auto")
MAX_COUNT = 10**9

_FORMAT = 1
# The time per block has settled long before these counts, so a larger load is measured at them.
_MEASURED_DEVICES, _MEASURED_BLOCKS = 2048, 1 << 20
_OPERATIONS = (Operation.ENCRYPT, Operation.CBC_ENCRYPT)


@dataclass(frozen=True)
class TimedResults:
    """Times are in nanoseconds. A multiple is one of ChaCha20's time for as many bytes."""

    cpu: str
    chacha20_per_byte: float
    throughput: list[TimedRow]
    use_cases: list[TimedRow]
    """The six of the paper, or else the user's own load in a parallel and in a serial mode."""
    best: list[TimedRow]

    @property
    def rows(self) -> list[TimedRow]:
        tables = {"throughput": self.throughput, "use-case": self.use_cases, "best": self.best}
        head = {"format": _FORMAT, "source": MEASURED}
        return [{**head, "kind": kind, "cpu": self.cpu, **row} for kind in tables for row in tables[kind]]


def benchmark(
    ciphers: Sequence[Cipher],
    devices: int | None = None,
    blocks: int | None = None,
    strategies: Sequence[str] = STRATEGIES,
    progress: Progress = lambda task, done: None,
) -> TimedResults:
    """A strategy that does not suit a cipher is left out, unless it is the only one asked for."""
    loads = _loads(devices, blocks)
    measure.require_tools()
    results: list[tuple[Cipher, dict[str, Timings]]] = []
    # Like the ciphers, the yardstick counts at its quickest, and it is taken again after each of them.
    yardsticks = [measure.chacha20_per_byte()]
    for cipher in ciphers:
        timings = {}
        for number, strategy in enumerate(strategies):
            progress(f"Timing {cipher.name}", number / len(strategies))
            options = read_options("timed", target="x86", strategy=strategy, ops=_OPERATIONS)
            try:
                emitted = unvalidated(cipher, options)
            except UnsuitedError:
                if len(strategies) == 1:
                    raise
            else:
                timings[strategy] = measure.time_build(emitted, [_measured(load) for _, load in loads])
        progress(f"Timing {cipher.name}", 1)
        yardsticks.append(measure.chacha20_per_byte())
        results.append((cipher, timings))
    yardstick = min(yardsticks)
    return TimedResults(
        measure.cpu_name(),
        yardstick,
        [row for cipher, timings in results for row in _throughput(cipher, timings, yardstick)],
        [row for cipher, timings in results for each in loads for row in _use_case(cipher, timings, *each)],
        [_best(cipher, timings, *each) for cipher, timings in results for each in loads],
    )


def _loads(devices: int | None, blocks: int | None) -> list[tuple[int | None, Workload]]:
    if devices is None and blocks is None:
        return list(USE_CASES.items())
    if devices is None or blocks is None:
        raise InputError(
            "A load is a count of devices and a count of blocks for each. Give --devices and --blocks."
        )
    for flag, count in ("--devices", devices), ("--blocks", blocks):
        if not 1 <= count <= MAX_COUNT:
            raise InputError(f"{flag} is {count}. Give a count from 1 to {MAX_COUNT:,}.")
    return [(None, Workload(devices, blocks, serial)) for serial in (False, True)]


def _measured(load: Workload) -> Workload:
    devices = min(load.devices, _MEASURED_DEVICES)
    return Workload(devices, min(load.blocks, _MEASURED_BLOCKS // devices), load.serial)


def _throughput(cipher: Cipher, timings: Mapping[str, Timings], yardstick: float) -> Iterator[TimedRow]:
    standard = built_in().get(cipher.name)
    peer = PEER.get(cipher.name, {}) if standard and standard.trace().sboxes == cipher.sboxes else {}
    for strategy, timed in timings.items():
        bulk, two = timed.nanoseconds["bulk"] / BULK_BYTES, timed.nanoseconds["two"]
        yield {
            "cipher": cipher.name,
            "strategy": strategy,
            "isa": timed.isa.name,
            "ns_per_byte": round(bulk, 3),
            "chacha20_ns_per_byte": round(yardstick, 3),
            "multiple": round(bulk / yardstick, 2),
            "peer_multiple": peer.get("bitslice" if strategy == "auto" else strategy),
            "two_blocks_ns": round(two, 1),
            "two_blocks_multiple": round(two / (2 * timed.emitted.api.block_bytes) / yardstick, 1),
            "peer_two_blocks_multiple": peer.get("vperm") if strategy in ("vperm", "auto") else None,
        }


def _heading(cipher: Cipher, case: int | None, load: Workload) -> TimedRow:
    counts = {"devices": load.devices, "blocks": load.blocks}
    return {"cipher": cipher.name, "case": case, **counts, "mode": load.mode}


def _use_case(
    cipher: Cipher, timings: Mapping[str, Timings], case: int | None, load: Workload
) -> Iterator[TimedRow]:
    for strategy, timed in timings.items():
        parts = min(timed.parts(), key=lambda parts: parts.per_block(load))
        yield _heading(cipher, case, load) | {
            "strategy": strategy,
            "measured_ns_per_block": round(timed.per_block(_measured(load)), 1),
            "predicted_ns_per_block": round(parts.per_block(load), 1),
            "predicted_kernel": parts.kernel,
        }


def _best(cipher: Cipher, timings: Mapping[str, Timings], case: int | None, load: Workload) -> TimedRow:
    """`auto` is no rival, since it runs the kernels of the others."""
    rivals = [strategy for strategy in timings if strategy != "auto"] or list(timings)
    ranked = sorted(rivals, key=lambda strategy: timings[strategy].per_block(_measured(load)))
    safe = next((strategy for strategy in ranked if strategy != "table"), None)
    return _heading(cipher, case, load) | {"best_constant_time": safe, "fastest": ranked[0]}
