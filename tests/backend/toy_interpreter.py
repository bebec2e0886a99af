"""Runs code for the made-up machine, both as selected and as linked."""

from dataclasses import dataclass
from itertools import count

from bitslice_gen.backend.ir import Copy, MachineCall, MachineLabel, Return
from bitslice_gen.backend.isa import Action, Instruction
from bitslice_gen.backend.operands import Reg
from tests.backend.toy import CONVENTION, HIGH_PRODUCT, LINK, REGISTERS, TIMING, WORD_BYTES

ARGUMENT = Reg(2)
DATA, STACK_TOP, SECTIONS_APART = 0x100, 0x8000, 1 << 20
MASK, GARBAGE = 0xFFFF, 0xBAD0


class Cpu:
    """Memory holds a word at each even address. To read outside the data and the stack is a KeyError."""

    def __init__(self, data):
        self.memory = {DATA + WORD_BYTES * index: word for index, word in enumerate(data)}
        self.addresses = list(self.memory)
        self.carry = self.zero = False
        self.sp = STACK_TOP

    @property
    def data(self):
        return [self.memory[address] for address in self.addresses]

    def is_taken(self, instruction):
        return {"if_nonzero": not self.zero, "if_carry": self.carry}.get(instruction.mnemonic, True)

    def locate(self, r, address):
        location = r[address.pointer] + address.offset
        r[address.pointer] += address.step
        return location

    def execute(self, r, instruction):
        match instruction.mnemonic, *instruction.operands:
            case "copy", target, source:
                r[target] = r[source]
            case "plus" | "minus" as mnemonic, target, a, b:
                total = r[a] + r[b] if mnemonic == "plus" else r[a] - r[b] - self.carry
                r[target], self.carry, self.zero = total & MASK, total != total & MASK, not total & MASK
            case "times", target, a, b:
                assert target != HIGH_PRODUCT
                r[HIGH_PRODUCT], r[target] = divmod(r[a] * r[b], MASK + 1)
            case "mix", target, source:
                r[target] ^= r[source]
            case "turn", target, amount:
                r[target] = (r[target] * 0x10001 >> r[amount] % 16) & MASK
            case "number", target, value:
                r[target] = value
            case "count", target:
                r[target] = r[target] - 1 & MASK
                self.zero = not r[target]
            case "load", target, address:
                r[target] = self.memory[self.locate(r, address)]
            case "store", address, source:
                self.memory[self.locate(r, address)] = r[source]
            case "stash", source:
                self.sp -= WORD_BYTES
                self.memory[self.sp] = r[source]
            case "fetch", target:
                r[target] = self.memory.pop(self.sp)
                self.sp += WORD_BYTES
            case "peek", target, offset:
                r[target] = self.memory[self.sp + offset]
            case "poke", offset, source:
                self.memory[self.sp + offset] = r[source]
            case "grow", size:
                self.sp -= size
                self.memory |= dict.fromkeys(range(self.sp, self.sp + size, WORD_BYTES), GARBAGE)
            case "shrink", size:
                self.sp += size
            case "top", target:
                r[target] = self.sp
            case _:
                raise AssertionError(instruction)


def run_selected(routines, data):
    """What `main` leaves of the data. Each call has registers of its own, as many as it likes."""
    cpu, by_name, buffers = Cpu(data), {routine.name: routine for routine in routines}, count(0x1000, 0x100)

    def call(routine, r):
        code = list(routine.code)
        if routine.buffer:
            r[routine.buffer.pointer] = next(buffers)
        index = 0
        while not isinstance(item := code[index], Return):
            index += 1
            match item:
                case Copy(targets, sources):
                    r.update(zip(targets, [r[source] for source in sources]))
                case MachineCall(callee, reads):
                    r.update(call(by_name[callee], {register: r[register] for register in reads}))
                case Instruction() if item.opcode.action in (Action.BRANCH, Action.JUMP):
                    index = code.index(MachineLabel(item.destination)) if cpu.is_taken(item) else index
                case Instruction():
                    cpu.execute(r, item)
        return {register: r[register] for register in item.reads}

    call(by_name["main"], {ARGUMENT: DATA})
    return cpu.data


@dataclass
class Ran:
    data: list[int]
    cycles: int
    stack: int


def run_linked(sections, data, convention=CONVENTION):
    """Runs `main`, and holds it to the encodings, the reach of each transfer and the calling convention."""
    flash, symbols = {}, {}
    for address, routines in zip(count(SECTIONS_APART, SECTIONS_APART), sections.values()):
        for routine in routines:
            for item in (MachineLabel(routine.name), *routine.code):
                if isinstance(item, MachineLabel):
                    assert symbols.setdefault(item.name, address) == address
                else:
                    assert item.opcode.fault(item.operands, allocated=True) is None
                    flash[address], address = item, address + item.size
    entering = {register: GARBAGE + register for register in range(REGISTERS)}
    cpu, r, pc, cycles, lowest = Cpu(data), entering | {ARGUMENT: DATA}, symbols["main"], 0, STACK_TOP

    def keep(return_address):
        cpu.sp -= convention.return_bytes
        if convention.return_bytes:
            cpu.memory[cpu.sp] = return_address
        else:
            r[LINK] = return_address

    keep(None)
    while pc is not None:
        instruction, lowest = flash[pc], min(lowest, cpu.sp)
        pc, action, cycles = pc + instruction.size, instruction.opcode.action, cycles + TIMING.of(instruction)
        if action is Action.RETURN:
            pc = cpu.memory.pop(cpu.sp) if convention.return_bytes else r[LINK]
            cpu.sp += convention.return_bytes
        elif action in (Action.BRANCH, Action.JUMP, Action.CALL):
            target, reach = symbols[instruction.destination], instruction.opcode.constraints[0].reach
            assert reach is None or target - pc in reach
            if action is Action.CALL:
                keep(pc)
            if cpu.is_taken(instruction):
                pc, cycles = target, cycles + (TIMING.taken if action is Action.BRANCH else 0)
        else:
            cpu.execute(r, instruction)
    assert cpu.sp == STACK_TOP and all(r[each] == entering[each] for each in convention.call_saved)
    return Ran(cpu.data, cycles, STACK_TOP - lowest)
