"""Builds client.c against a generated cipher, and runs it in simavr."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from bitslice_gen import Model
from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.contract.cases import Case, make_case
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.simulator.simavr import SimavrProcess, simulate
from bitslice_gen.targets.avr.simulator.toolchain import Image, compile_object, link
from bitslice_gen.validate.simulator import Outcome

CLIENT_BLOCKS = 3
_WARNINGS = ("-Wall", "-Wextra", "-Werror")
_CYCLE_LIMIT = 200_000_000


@dataclass(frozen=True)
class Build:
    source: str
    header: str
    api: Api
    part: Part
    model: Model
    key: bytes | None = None
    """The built-in key, if any."""

    def random_case(self, operation: Operation, length: int) -> Case:
        rng, size = Random(length), self.api.block_bytes
        key = self.key or rng.randbytes(self.api.key_bytes)
        chain = rng.randbytes(size) if operation.chain else b""
        return make_case(operation, self.model.encrypt, key, chain, rng.randbytes(length), size)

    @contextmanager
    def written(self) -> Iterator[Path]:
        """The path of the .S file, in a temporary folder that has the header too."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{self.api.name}.S")
            path.write_text(self.source)
            path.with_suffix(".h").write_text(self.header)
            yield path


def link_client(build: Build, *flags: str, suffix: str = ".c", between: str = "") -> Image:
    """`between` is assembly that is linked after the client and before the cipher."""
    with build.written() as cipher:
        client, filler = cipher.with_name("the-client" + suffix), cipher.with_name("the-filler.S")
        client.write_text(Path(__file__).with_name("client.c").read_text())
        client.with_name("client.h").write_text(_client_header(build.api))
        filler.write_text(between)
        objects = [compile_object(client, build.part, *_WARNINGS, *flags)]
        objects += [compile_object(path, build.part) for path in ([filler] if between else []) + [cipher]]
        return link(objects, build.part, *flags)


def _client_header(api: Api) -> str:
    def call(operation: Operation) -> str:
        names = {"ctx": "&context", "iv": "job.chain", "counter": "job.chain", "data": "job.data"}
        arguments = ", ".join(names.get(name, "count") for name in api.parameters(operation))
        return f"if (operation == {api.operations.index(operation)}) {api.symbol(operation)}({arguments});"

    keyed = api.context_bytes is not None
    return f"""
        #include "{api.name}.h"
        #define KEY_BYTES {api.key_bytes}
        #define BLOCK_BYTES {api.block_bytes}
        #define DATA_BYTES {CLIENT_BLOCKS * api.block_bytes}
        #define CONTEXT {f"static {api.name}_ctx context;" if keyed else ""}
        #define INIT() {f"{api.init_symbol}(&context, key)" if keyed else "(void)0"}
        #define OPERATE(job) {" ".join(map(call, api.operations))}
    """


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    interrupted: bool
    nested_calls: int


class Client:
    def __init__(self, api: Api, simulator: SimavrProcess) -> None:
        self._api = api
        self._simulator = simulator
        self._symbols = simulator.image.symbols
        self._booted = simulator.boot()

    def run(
        self, case: Case, *, handler: int = 0, enabled: bool = False, period: int = 0, sp: int | None = None
    ) -> Run:
        """Runs a case and asserts that it went right. `handler` is the number of a vector in client.c."""
        symbol, size, symbols = self._api.symbol(case.operation), self._api.block_bytes, self._symbols
        ram = bytearray(self._booted.ram)
        inputs: dict[str, Sequence[int]] = {
            "key": case.key,
            "job": case.chain.ljust(size) + case.data,
            "operation": [self._api.operations.index(case.operation)],
            "count": [case.count],
            "interrupts_on": [enabled],
            "nesting_period": period.to_bytes(2, "little"),
        }
        for name, value in inputs.items():
            ram[self._place(name, len(value))] = value
        state = replace(self._booted, ram=bytes(ram), sp=sp or self._booted.sp)
        vector = symbols[f"__vector_{handler}"] if handler else 0
        outcome = self._simulator.run(symbols["main"], symbols["finish"], state, _CYCLE_LIMIT, vector)

        def read(name: str) -> int:
            return outcome.state.ram[self._place(name, 1)][0]

        expected = case.final_chain.ljust(size) + case.final_data
        assert state.sp - outcome.stack >= symbols["_end"], f"{symbol} ran the stack into the data"
        assert not read("nested_failures"), f"{symbol} is wrong when entered from an interrupt"
        assert outcome.state.ram[self._place("job", len(expected))] == expected, f"{symbol} is wrong"
        assert read("values_kept"), f"{symbol} loses its caller's values"
        assert read("flag_kept"), f"{symbol} changes the I flag"
        return Run(outcome, bool(read("interrupted")), read("nested_calls"))

    def _place(self, name: str, size: int) -> slice:
        start = self._symbols[name] - self._simulator.part.ram_start
        return slice(start, start + size)


@contextmanager
def running(build: Build, image: Image) -> Iterator[Client]:
    with simulate(image, build.part) as simulator:
        yield Client(build.api, simulator)
