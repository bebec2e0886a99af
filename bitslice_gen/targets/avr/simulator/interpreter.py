"""The built-in machine: runs a program one basic block at a time, and counts its cycles."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.simulator.core import ABI, argument_registers
from bitslice_gen.targets.avr.simulator.cpu import Cpu, Effect, decode
from bitslice_gen.targets.avr.simulator.isa import BRANCHES, SKIPS, Decoded
from bitslice_gen.targets.avr.simulator.reader import read
from bitslice_gen.validate.simulator import CrashError, Outcome, State, runaway

# Where the outermost `ret` goes. The reader puts nothing this low.
_CALLER = 0x2A
_TRANSFERS = {*BRANCHES, *SKIPS, "rjmp", "jmp", "rcall", "call", "ret"}

_Exit = Callable[[], tuple[int, int]]
"""Ends a block: gives the next address, and the extra cycles of a branch or skip that is taken."""


@dataclass(frozen=True)
class _Block:
    steps: dict[Effect, int]
    """In order, each with its line."""
    exit: _Exit
    exit_line: int
    cycles: int


class AvrInterpreter:
    name, abi = "the interpreter", ABI
    static_ram = 0  # The reader accepts no section that lies in RAM.

    def __init__(self, source: str, part: Part) -> None:
        self.part = part
        self.program = read(source, part)
        self.flash = self.program.flash
        self.capacity = ABI.address_space - part.ram_start
        self._cpu = Cpu(part.ram_start, self.program.tables)
        self._blocks: dict[int, _Block] = {}
        self._trace: list[tuple[_Block, int]] = []

    def call(self, symbol: str, arguments: Sequence[int], state: State, limit: int) -> Outcome:
        if symbol not in self.program.entries:
            raise CrashError("is not defined as a global symbol")
        cpu = self._cpu
        cpu.r[:32] = state.registers
        cpu.r[argument_registers(len(arguments))] = [
            half for word in reversed(arguments) for half in word.to_bytes(2, "little")
        ]
        cpu.sreg, cpu.sp, cpu.lowest_sp = state.flags, state.sp, state.sp
        cpu.memory, cpu.written = bytearray(self.part.ram_start) + state.ram, set()
        self._push_address(_CALLER)
        cycles = self._run(self.program.entries[symbol], limit)
        final = State(bytes(cpu.r[:32]), cpu.sreg, cpu.sp, bytes(cpu.memory[self.part.ram_start :]))
        return Outcome(final, cycles, stack=state.sp - cpu.lowest_sp, written=cpu.written)

    def profile(self) -> tuple[Counter[int], Counter[int]]:
        """By line of the source: how often the last call ran it, and the cycles that it spent there."""
        runs, cycles = Counter[int](), Counter[int]()
        for block, extra in self._trace:
            runs.update({*block.steps.values(), block.exit_line})
            cycles[block.exit_line] += extra
        for instruction in self.program.instructions.values():
            cycles[instruction.line] += runs[instruction.line] * instruction.cycles
        return runs, cycles

    def _run(self, address: int, limit: int) -> int:
        cycles, self._trace = 0, []
        while address != _CALLER:
            block = self._blocks.get(address) or self._decode_block(address)
            try:
                for step in block.steps:
                    step()
            except CrashError as crash:
                raise CrashError(f"{crash} at line {block.steps[step]}") from None
            try:
                address, extra = block.exit()
            except CrashError as crash:
                raise CrashError(f"{crash} at line {block.exit_line}") from None
            cycles += block.cycles + extra
            self._trace.append((block, extra))
            if cycles > limit:
                raise runaway(limit)
        return cycles

    def _decode_block(self, start: int) -> _Block:
        steps: dict[Effect, int] = {}
        address, cycles, previous = start, 0, ""
        while True:
            instruction = self._fetch(address)
            address += instruction.size
            cycles += instruction.cycles
            if previous == "out" and instruction.mnemonic != "out":
                # A new closure each time, since `steps` holds each only once.
                steps[lambda: self._cpu.note_sp()] = instruction.line
            if instruction.mnemonic in _TRANSFERS:
                block = _Block(steps, self._decode_exit(instruction, address), instruction.line, cycles)
                return self._blocks.setdefault(start, block)
            steps[decode(self._cpu, instruction.mnemonic, instruction.operands)] = instruction.line
            previous = instruction.mnemonic

    def _fetch(self, address: int) -> Decoded:
        if address not in self.program.instructions:
            raise CrashError("runs on to an address that holds no instruction")
        return self.program.instructions[address]

    def _decode_exit(self, instruction: Decoded, following: int) -> _Exit:
        cpu, r, mnemonic = self._cpu, self._cpu.r, instruction.mnemonic
        onward = following, 0
        match instruction.operands:
            case (int(target),) if mnemonic in BRANCHES:
                flag, when_set = BRANCHES[mnemonic]
                return lambda: (target, 1) if bool(cpu.sreg & flag) == when_set else onward
            case (int(target),) if mnemonic in ("rjmp", "jmp"):
                return lambda: (target, 0)
            case (int(target),):

                def call() -> tuple[int, int]:
                    self._push_address(following)
                    return target, 0

                return call
            case (int(d), int(other)):
                size = self._fetch(following).size
                skip = following + size, size // 2
                if mnemonic == "cpse":
                    return lambda: skip if r[d] == r[other] else onward
                return lambda: skip if r[d] >> other & 1 == (mnemonic == "sbrs") else onward
        return lambda: (self._pop_address(), 0)

    def _push_address(self, address: int) -> None:
        for byte in (address // 2).to_bytes(self.part.return_bytes, "little"):
            self._cpu.push(byte)

    def _pop_address(self) -> int:
        address = 2 * int.from_bytes([self._cpu.pop() for _ in range(self.part.return_bytes)], "big")
        if address != _CALLER and address not in self.program.instructions:
            raise CrashError("finds no return address on top of the stack")
        return address
