"""Prints the table of docs/c.md: portable C on this machine, and on an AVR in simavr."""

import ctypes
import tempfile
import timeit
from pathlib import Path

from bitslice_gen.bench.published import X86_CIPHERS
from bitslice_gen.contract.capi import Operation
from bitslice_gen.contract.cases import make_case
from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import unvalidated
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.avr.parts import find_part
from bitslice_gen.targets.avr.simulator.simavr import load_in_simavr
from bitslice_gen.targets.c.emit import Emitted
from bitslice_gen.validate.harness import Harness

HOST_BLOCKS, AVR_BLOCKS, RUNS = 4096, 8, 400


def on_host(code: Emitted) -> list[float]:
    """Nanoseconds a block, in CBC encryption and in ECB."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in code.files.items():
            Path(folder, name).write_text(text)
        run_tool("cc", "-O2", "-shared", "-fPIC", "timed.c", "-o", "timed.so", folder=Path(folder))
        library = ctypes.CDLL(f"{folder}/timed.so")
    context, iv, data = (ctypes.create_string_buffer(HOST_BLOCKS * code.api.block_bytes) for _ in range(3))
    count = ctypes.c_size_t(HOST_BLOCKS)
    library.timed_init(context, data)
    calls = (
        lambda: library.timed_cbc_encrypt(context, iv, data, count),
        lambda: library.timed_encrypt(context, data, count),
    )
    return [1e9 * min(timeit.repeat(call, repeat=RUNS, number=1)) / HOST_BLOCKS for call in calls]


def on_avr(code: Emitted) -> list[int]:
    """The cycles of ECB, and the peak stack of any operation."""
    api, size = code.api, code.api.block_bytes
    with load_in_simavr(code.source, code.header, api, find_part("atmega1284p"), ".c") as simavr:
        harness = Harness(api, [simavr])
        for operation in api.operations:
            key, chain, plain = map(bytes, (api.key_bytes, size * bool(operation.chain), size * AVR_BLOCKS))
            harness.check(make_case(operation, code.cipher.encrypt, key, chain, plain, size))
        stack = max(harness.peak_stack(api.symbol(operation)) for operation in api.operations)
        return [harness.cycles(api.symbol(Operation.ENCRYPT), AVR_BLOCKS), stack]


def main() -> None:
    for name in X86_CIPHERS:
        code = unvalidated(load(name), read_options("timed", target="c"))
        plan = code.selection.plan
        tape = max(each.tape.words for each in plan.sliced.directions.values())
        figures = [plan.context.size, tape, *on_host(code), *on_avr(code)]
        print(f"| {name} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
