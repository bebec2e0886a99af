"""Validation: runs the text of a generated .S file against the cipher's model, and measures it."""

import functools
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.contract.cases import cases, lengths
from bitslice_gen.errors import BsgenError, CheckError
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.simulator.interpreter import Interpreter
from bitslice_gen.targets.avr.simulator.machine import Machine
from bitslice_gen.targets.avr.simulator.simavr import load_in_simavr
from bitslice_gen.targets.avr.simulator.toolchain import why_no_simavr
from bitslice_gen.validate.harness import Harness


class Model(Protocol):
    """Decryption is checked by running encrypted cases backward, so the model need not have one."""

    def encrypt(self, key: bytes, block: bytes) -> bytes: ...


@dataclass(frozen=True)
class Cost:
    cycles: int
    """From entry through `ret`, without the call, at the blocks that were asked for."""
    stack: int
    """The peak at any count, with the return address."""
    flash: int
    """All the sections that the function reaches."""


@dataclass(frozen=True)
class Validation:
    """Every figure is the interpreter's, so that none depends on what is installed."""

    flash: int
    static_ram: int
    functions: Mapping[str, Cost]
    """By symbol: `_init` if there is one, and then the operations."""
    why_no_simavr: str | None
    """The sentence that says how to get simavr, if it did not run."""

    @property
    def simavr_ran(self) -> bool:
        return self.why_no_simavr is None


def validate(
    source: str,
    header: str,
    api: Api,
    part: Part,
    model: Model,
    *,
    key: bytes | None,
    blocks: Mapping[Operation, int],
    require_simavr: bool,
) -> Validation:
    """Raises CheckError unless the code is right, safe to call and constant in time on every case.

    `key` is the built-in key, if any, and `blocks` has the count at which each operation is measured.
    """
    missing = why_no_simavr()
    if missing and require_simavr:
        raise BsgenError(missing)
    interpreter = Interpreter(source, part)
    encrypt = functools.cache(model.encrypt)
    with ExitStack() as running:
        machines: list[Machine] = [interpreter]
        if not missing:
            simavr = running.enter_context(load_in_simavr(source, header, api, part))
            _check_same_size(interpreter, simavr)
            machines.append(simavr)
        harness = Harness(api, machines)
        for operation in api.operations:
            for length in lengths(api, operation, blocks[operation]):
                for case in cases(api, operation, length, encrypt, key):
                    harness.check(case)

    counts: dict[str, int | None] = {} if api.context_bytes is None else {api.init_symbol: None}
    counts |= {api.symbol(operation): _count(api, operation, blocks) for operation in api.operations}
    functions = {
        symbol: Cost(
            harness.cycles(symbol, count),
            harness.peak_stack(symbol),
            interpreter.program.flash_reached[symbol],
        )
        for symbol, count in counts.items()
    }
    return Validation(interpreter.flash, interpreter.static_ram, functions, missing)


def usual_cycles(
    source: str, api: Api, part: Part, model: Model, key: bytes | None, blocks: Mapping[Operation, int]
) -> int:
    """The cycles of one call of each operation, from one checked run in the interpreter."""
    harness = Harness(api, [Interpreter(source, part)])
    for operation in api.operations:
        harness.check(next(cases(api, operation, blocks[operation] * api.block_bytes, model.encrypt, key)))
    return sum(harness.cycles(api.symbol(each), _count(api, each, blocks)) for each in api.operations)


def _count(api: Api, operation: Operation, blocks: Mapping[Operation, int]) -> int:
    """The last argument of the usual call."""
    return blocks[operation] * (api.block_bytes if operation is Operation.CTR else 1)


def _check_same_size(interpreter: Machine, simavr: Machine) -> None:
    ours, theirs = (interpreter.flash, interpreter.static_ram), (simavr.flash, simavr.static_ram)
    if ours != theirs:
        raise CheckError(
            f"The interpreter counts {ours} bytes of flash and static RAM, but avr-gcc {theirs}."
        )
