"""What each instruction that does not jump does to the registers, SREG and RAM.

An instruction is decoded once, into a closure. Flags come from tables wherever one byte decides them.
"""

from collections.abc import Callable, Mapping

from bitslice_gen.targets.avr.simulator.core import SPH, SPL, SREG, C, H, I, N, S, T, V, Z
from bitslice_gen.targets.avr.simulator.operands import Indirect, ParsedOperand
from bitslice_gen.validate.simulator import CrashError

Effect = Callable[[], None]

# The register file goes on past r31, with every byte as a constant and then a sink. So `subi` is
# a `sub` from a constant register, and `cp` is a `sub` into the sink.
_CONSTANT = 32
_SINK = _CONSTANT + 256
_WITH_CONSTANT = {"ldi": "mov", "andi": "and", "ori": "or", "subi": "sub", "sbci": "sbc", "cpi": "cp"}
_WITH_ITSELF = {"tst": "and", "clr": "eor", "lsl": "add", "rol": "adc"}
_FLAG_WRITES = {"sec": (C, C), "clc": (C, 0), "set": (T, T), "clt": (T, 0), "sei": (I, I), "cli": (I, 0)}


class Cpu:
    __slots__ = ("lowest_sp", "memory", "r", "ram_start", "sp", "sreg", "tables", "written")

    def __init__(self, ram_start: int, tables: Mapping[int, int]) -> None:
        self.ram_start = ram_start
        self.tables = tables
        self.r = [*bytes(32), *range(256), 0]
        self.sreg = self.sp = self.lowest_sp = 0
        self.memory = bytearray()
        self.written: set[int] = set()

    def load(self, address: int) -> int:
        if not self.ram_start <= address < len(self.memory):
            raise CrashError("reads outside the RAM")
        return self.memory[address]

    def store(self, address: int, value: int) -> None:
        if not self.ram_start <= address < len(self.memory):
            raise CrashError("writes outside the RAM")
        self.memory[address] = value
        self.written.add(address)

    def push(self, value: int) -> None:
        self.store(self.sp, value)
        self.sp -= 1
        self.note_sp()

    def pop(self) -> int:
        self.sp += 1
        return self.load(self.sp)

    def note_sp(self) -> None:
        if self.sp < self.lowest_sp:
            self.lowest_sp = self.sp


def decode(cpu: Cpu, mnemonic: str, operands: tuple[ParsedOperand, ...]) -> Effect:
    match operands:
        case (int(d), int(k)) if mnemonic in _WITH_CONSTANT:
            return decode(cpu, _WITH_CONSTANT[mnemonic], (d, _CONSTANT + k))
        case (int(d), int(s)):
            return _BINARY[mnemonic](cpu, mnemonic, d, s)
        case (int(d),) if mnemonic in _WITH_ITSELF:
            return decode(cpu, _WITH_ITSELF[mnemonic], (d, d))
        case (int(d),):
            return _unary(cpu, mnemonic, d) if mnemonic in _UNARY else _stack(cpu, mnemonic, d)
        case (int(register), Indirect() as pointer) | (Indirect() as pointer, int(register)):
            return _access(cpu, mnemonic, register, pointer)
    flag, value = (0, 0) if mnemonic == "nop" else _FLAG_WRITES[mnemonic]

    def write_flag() -> None:
        cpu.sreg = cpu.sreg & ~flag | value

    return write_flag


def _flags(result: int, overflow: object = False, top: int = 0x80) -> int:
    """Z, N, V and S."""
    negative = bool(result & top)
    return Z * (result == 0) | N * negative | V * bool(overflow) | S * (negative != bool(overflow))


def _shifted(value: int, top: int) -> tuple[int, int]:
    result = top | value >> 1
    return result, _flags(result, overflow=result >> 7 != value & 1) | value & C


def _negated(value: int) -> tuple[int, int]:
    result = -value & 0xFF
    return result, _flags(result, overflow=result == 0x80) | C * (value != 0) | H * (value & 15 != 0)


def _tabulate(rule: Callable[[int, int], tuple[int, int]]) -> list[list[tuple[int, int]]]:
    return [[rule(value, carry) for value in range(256)] for carry in (0, 1)]


_ZNVS = Z | N | V | S
_FLAGS = [[_flags(result, overflow) for result in range(256)] for overflow in (False, True)]

# The flags that each writes, and its result and flags by carry and operand.
_UNARY = {
    "com": (_ZNVS | C, _tabulate(lambda x, _: (x ^ 0xFF, _flags(x ^ 0xFF) | C))),
    "neg": (_ZNVS | C | H, _tabulate(lambda x, _: _negated(x))),
    "inc": (_ZNVS, _tabulate(lambda x, _: (x + 1 & 0xFF, _flags(x + 1 & 0xFF, overflow=x == 0x7F)))),
    "dec": (_ZNVS, _tabulate(lambda x, _: (x - 1 & 0xFF, _flags(x - 1 & 0xFF, overflow=x == 0x80)))),
    "lsr": (_ZNVS | C, _tabulate(lambda x, _: _shifted(x, 0))),
    "asr": (_ZNVS | C, _tabulate(lambda x, _: _shifted(x, x & 0x80))),
    "ror": (_ZNVS | C, _tabulate(lambda x, carry: _shifted(x, carry << 7))),
    "swap": (0, _tabulate(lambda x, _: (x << 4 & 0xFF | x >> 4, 0))),
}


def _unary(cpu: Cpu, mnemonic: str, d: int) -> Effect:
    written, table = _UNARY[mnemonic]
    r, kept = cpu.r, 0xFF & ~written

    def step() -> None:
        r[d], flags = table[cpu.sreg & C][r[d]]
        cpu.sreg = cpu.sreg & kept | flags

    return step


def _move(cpu: Cpu, mnemonic: str, d: int, s: int) -> Effect:
    r = cpu.r

    def mov() -> None:
        r[d] = r[s]

    def movw() -> None:
        r[d], r[d + 1] = r[s], r[s + 1]

    return mov if mnemonic == "mov" else movw


def _logic(cpu: Cpu, mnemonic: str, d: int, s: int) -> Effect:
    r, kept, flags = cpu.r, 0xFF & ~_ZNVS, _FLAGS[False]

    def and_() -> None:
        r[d] = result = r[d] & r[s]
        cpu.sreg = cpu.sreg & kept | flags[result]

    def or_() -> None:
        r[d] = result = r[d] | r[s]
        cpu.sreg = cpu.sreg & kept | flags[result]

    def eor() -> None:
        r[d] = result = r[d] ^ r[s]
        cpu.sreg = cpu.sreg & kept | flags[result]

    return eor if mnemonic == "eor" else and_ if mnemonic == "and" else or_


def _arithmetic(cpu: Cpu, mnemonic: str, d: int, s: int) -> Effect:
    r = cpu.r
    sign = 1 if mnemonic in ("add", "adc") else -1
    carry_in = C if mnemonic in ("adc", "sbc", "cpc") else 0
    target = _SINK if mnemonic in ("cp", "cpc") else d
    # A subtraction with carry can clear Z but not set it, so that Z speaks for a whole multi-byte value.
    fresh = 0xFF & ~Z if mnemonic in ("sbc", "cpc") else 0xFF

    def step() -> None:
        a, b, sreg = r[d], r[s], cpu.sreg
        total = a + sign * (b + (sreg & carry_in))
        r[target] = result = total & 0xFF
        carries = a ^ b ^ total  # Bit i is the carry, or borrow, into bit i.
        flags = _FLAGS[(carries >> 7 ^ carries >> 8) & 1][result] | carries << 1 & H | carries >> 8 & C
        cpu.sreg = sreg & (T | I) | flags & (fresh | sreg)

    return step


def _word_arithmetic(cpu: Cpu, mnemonic: str, d: int, k: int) -> Effect:
    r, addend = cpu.r, k if mnemonic == "adiw" else -k

    def step() -> None:
        word = r[d] | r[d + 1] << 8
        total = word + addend
        r[d], r[d + 1] = total & 0xFF, total >> 8 & 0xFF
        carries = word ^ total
        flags = _flags(total & 0xFFFF, overflow=(carries >> 15 ^ carries >> 16) & 1, top=0x8000)
        cpu.sreg = cpu.sreg & (H | T | I) | flags | carries >> 16 & C

    return step


def _multiply(cpu: Cpu, _mnemonic: str, d: int, s: int) -> Effect:
    r = cpu.r

    def step() -> None:
        product = r[d] * r[s]
        r[1], r[0] = divmod(product, 256)
        cpu.sreg = cpu.sreg & ~(Z | C) | Z * (product == 0) | product >> 15

    return step


def _copy_bit(cpu: Cpu, mnemonic: str, d: int, bit: int) -> Effect:
    r, mask = cpu.r, 1 << bit

    def bst() -> None:
        cpu.sreg = cpu.sreg | T if r[d] & mask else cpu.sreg & ~T

    def bld() -> None:
        r[d] = r[d] | mask if cpu.sreg & T else r[d] & ~mask

    return bst if mnemonic == "bst" else bld


def _read_port(cpu: Cpu, _mnemonic: str, d: int, port: int) -> Effect:
    def step() -> None:
        cpu.r[d] = {SPL: cpu.sp & 0xFF, SPH: cpu.sp >> 8, SREG: cpu.sreg}[port]

    return step


def _write_port(cpu: Cpu, _mnemonic: str, port: int, s: int) -> Effect:
    def step() -> None:
        if port == SPL:
            cpu.sp = cpu.sp & 0xFF00 | cpu.r[s]
        elif port == SPH:
            cpu.sp = cpu.sp & 0x00FF | cpu.r[s] << 8
        else:
            cpu.sreg = cpu.r[s]

    return step


_BINARY: dict[str, Callable[[Cpu, str, int, int], Effect]] = {
    **dict.fromkeys(("mov", "movw"), _move),
    **dict.fromkeys(("and", "or", "eor"), _logic),
    **dict.fromkeys(("add", "adc", "sub", "sbc", "cp", "cpc"), _arithmetic),
    **dict.fromkeys(("adiw", "sbiw"), _word_arithmetic),
    **dict.fromkeys(("bst", "bld"), _copy_bit),
    "mul": _multiply,
    "in": _read_port,
    "out": _write_port,
}


def _stack(cpu: Cpu, mnemonic: str, d: int) -> Effect:
    r = cpu.r

    def push() -> None:
        cpu.push(r[d])

    def pop() -> None:
        r[d] = cpu.pop()

    return push if mnemonic == "push" else pop


def _access(cpu: Cpu, mnemonic: str, register: int, pointer: Indirect) -> Effect:
    r, low, high, step = cpu.r, pointer.register, pointer.register + 1, pointer.step
    offset = pointer.displacement + min(step, 0)

    def address() -> int:
        base = r[low] | r[high] << 8
        if step:
            r[high], r[low] = divmod(base + step & 0xFFFF, 256)
        return base + offset & 0xFFFF

    def load() -> None:
        r[register] = cpu.load(address())

    def store() -> None:
        cpu.store(address(), r[register])

    def lpm() -> None:
        value = cpu.tables.get(address())
        if value is None:
            raise CrashError("reads flash outside its tables")
        r[register] = value

    return lpm if mnemonic == "lpm" else load if mnemonic in ("ld", "ldd") else store
