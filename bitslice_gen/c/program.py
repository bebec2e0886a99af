"""Puts together the kernels that a target and a strategy call for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bitslice_gen.c import scalar
from bitslice_gen.c.circuits import SboxCircuits
from bitslice_gen.c.code import lines
from bitslice_gen.c.kernels import AVX2, AVX512, ISAS, PLAIN, SSSE3, Isa, Kernel, Rung, ladder
from bitslice_gen.c.sliced.program import Sliced, slice_cipher
from bitslice_gen.c.steps import Context, context_for, to_steps
from bitslice_gen.c.vperm import Shuffles, shuffles
from bitslice_gen.errors import InputError
from bitslice_gen.layers.invert import decryption
from bitslice_gen.layers.ir import Layer, LayeredCipher, Multiply, Substitute
from bitslice_gen.options import Options
from bitslice_gen.plan.circuits import Progress

MAX_TABLE_BYTES = 512 << 10
WAYS = 4
"""The vectors that take turns in the wider vperm kernels, to hide the latency of each."""
GATHER_CYCLES = 6
"""To fetch and return one block of a message that runs beside others."""

_VECTOR_OPERATIONS_PER_CYCLE = 3
_TRANSPOSITION_OPERATIONS_PER_BIT = 30
_CYCLES_PER_MASK_PIECE = 5
_CYCLES_PER_TAPE_INSTRUCTION = 4
_CALL_CYCLES = 20


class UnsuitedError(InputError):
    """The strategy does not suit the cipher."""


class Prices(NamedTuple):
    """Estimated cycles, by which a call decides whether to take messages side by side."""

    init: int
    serial: int
    """For a block alone."""
    parallel: int
    """For each of a few blocks."""
    batch: int


@dataclass(frozen=True)
class Program:
    cipher: LayeredCipher
    on_x86: bool
    context: Context
    round_keys: bytes | None
    """The context's contents, where the key is built in."""
    schedule: scalar.Routine | None
    library: scalar.Library
    scalar: Mapping[str, scalar.Routine]
    """By direction, as are the other strategies: "encrypt", "decrypt" or both."""
    vperm: Mapping[str, Shuffles]
    sliced: Sliced | None

    @property
    def directions(self) -> list[str]:
        return list(self.scalar)

    @property
    def isas(self) -> tuple[Isa, ...]:
        return ISAS if self.on_x86 and (self.vperm or self.sliced) else (PLAIN,)

    @cached_property
    def ladders(self) -> dict[Isa, list[Rung]]:
        offers = list(self._offers())
        return {isa: ladder(offers, isa) for isa in self.isas}

    @cached_property
    def kernels(self) -> list[Kernel]:
        """Those that some ladder uses, and every bitsliced one, which the calls for many keys need."""
        used = {rung.kernel for rungs in self.ladders.values() for rung in rungs}
        return [each for each in self._offers() if each in used or each.is_sliced]

    @property
    def tape_cycles(self) -> int:
        tapes = [each.tape for each in self.sliced.directions.values() if each.tape] if self.sliced else []
        return _CYCLES_PER_TAPE_INSTRUCTION * max((tape.instructions for tape in tapes), default=0)

    def prices(self, isa: Isa) -> Prices:
        assert self.schedule
        narrow = [kernel for kernel, _ in self.ladders[isa] if not kernel.is_sliced]
        (batch,) = (kernel.cycles for kernel in self.kernels if kernel.is_sliced and kernel.isa is isa)
        return Prices(self.schedule.cycles, narrow[-1].cycles, narrow[0].cycles // narrow[0].lanes, batch)

    def plan(self) -> str:
        return "\n".join(
            f"{isa.name:<7} from {least:>3} blocks: {kernel.name}, {kernel.lanes} in {kernel.cycles} cycles"
            for isa, rungs in self.ladders.items()
            for kernel, least in rungs
        )

    def __str__(self) -> str:
        functions = [*self.library.sbox_functions, *self.library.stages.values(), *self.library.key_steps]
        functions += [function for each in self.vperm.values() for function, _ in each.stages]
        if self.sliced:
            functions += [*self.sliced.functions(ternary=False), *self.sliced.passes.values()]
        return "\n".join(
            "\n".join([f"{each.name}: {each.title}", *lines(each.body, "word", "")])
            for each in dict.fromkeys(functions)
        )

    def _offers(self) -> Iterator[Kernel]:
        kind = "table" if self.library.use_tables else "bitslice"
        cycles = _CALL_CYCLES + max(each.cycles for each in self.scalar.values())
        yield Kernel("table" if self.library.use_tables else "scalar", kind, PLAIN, 1, cycles)
        for isa in (SSSE3, AVX2) if self.vperm else ():
            lanes = isa.bits // SSSE3.bits
            alone = _CALL_CYCLES + lanes + max(each.latency for each in self.vperm.values())
            in_turns = max(
                alone * 5 // 4, _CALL_CYCLES + WAYS * max(each.throughput for each in self.vperm.values())
            )
            yield Kernel(f"vperm{lanes}_{isa.name}", "vperm", isa, lanes, alone)
            yield Kernel(f"vperm{WAYS * lanes}_{isa.name}", "vperm", isa, WAYS * lanes, in_turns - lanes)
        if self.sliced:
            work = max(each.gates for each in self.sliced.directions.values())
            work += _TRANSPOSITION_OPERATIONS_PER_BIT * self.cipher.block_bits
            masks = _CYCLES_PER_MASK_PIECE * max(
                len(each.sources) for each in self.sliced.directions.values()
            )
            cycles = work // _VECTOR_OPERATIONS_PER_CYCLE + masks
            if not self.on_x86:
                # Spreading masks and spilling words about double the work. The compiler picks the width.
                yield Kernel("sliced", "bitslice", PLAIN, PLAIN.bits, 2 * cycles)
            for isa in (SSSE3, AVX2, AVX512) if self.on_x86 else ():
                yield Kernel(
                    f"sliced_{isa.name}",
                    "bitslice",
                    isa,
                    isa.bits,
                    cycles * 3 // 2 if isa is SSSE3 else cycles,
                )


def write_program(cipher: LayeredCipher, options: Options, progress: Progress) -> Program:
    directions: dict[str, Sequence[Layer]] = {}
    if not all(operation.decrypts for operation in options.operations):
        directions["encrypt"] = cipher.rounds
    if any(operation.decrypts for operation in options.operations):
        directions["decrypt"] = decryption(cipher)
    strategy, on_x86, many = options.strategy, options.target == "x86", options.key is None
    misfit = _misfit(cipher.rounds)
    if misfit and strategy in ("table", "vperm"):
        raise UnsuitedError(
            f"The strategy {strategy} looks up S-boxes, and {misfit}. Use --strategy bitslice."
        )

    steps = {direction: to_steps(layers, cipher) for direction, layers in directions.items()}
    context = context_for(step for each in steps.values() for step in each)
    circuits = SboxCircuits(progress)
    library = scalar.Library(circuits, use_tables=strategy == "table")
    routines = {
        name: scalar.rounds(each, cipher.block_bits, context, library) for name, each in steps.items()
    }
    if (size := 8 * sum(map(len, library.tables.given))) > MAX_TABLE_BYTES:
        raise UnsuitedError(
            f"The rounds differ so much that their tables would take {size >> 10} KiB, and the limit is "
            f"{MAX_TABLE_BYTES >> 10}. Use --strategy auto."
        )
    shuffled = on_x86 and strategy in ("vperm", "auto") and not misfit
    return Program(
        cipher,
        on_x86,
        context,
        round_keys=None if options.key is None else context.contents(cipher.round_keys(options.key)),
        schedule=scalar.key_schedule(cipher, context, library) if many else None,
        library=library,
        scalar=routines,
        vperm=shuffles(steps, cipher.block_bits, context) if shuffled else {},
        sliced=slice_cipher(cipher, directions, context, circuits, vectors=on_x86, many=many)
        if strategy in ("bitslice", "auto")
        else None,
    )


def _misfit(rounds: Sequence[Layer]) -> str:
    """Why lookups do not suit these rounds, if they do not."""
    if any(isinstance(layer, Multiply) for layer in rounds):
        return "this cipher's rounds AND bits together outside any S-box"
    return "" if any(isinstance(layer, Substitute) for layer in rounds) else "this cipher's rounds have none"
