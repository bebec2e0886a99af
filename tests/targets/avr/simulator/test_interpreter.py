"""The interpreter against simavr, in registers, SREG, RAM, stack and cycles."""

from dataclasses import replace
from random import Random

import pytest

from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.simulator.interpreter import AvrInterpreter
from bitslice_gen.targets.avr.simulator.isa import BRANCHES, instruction_set
from bitslice_gen.targets.avr.simulator.simavr import load_in_simavr
from bitslice_gen.validate.simulator import CrashError, State
from tests.support.avr import MAIN_PARTS

API = Api("f", block_bytes=1, key_bytes=1, operations=(Operation.ENCRYPT,), context_bytes=None)
HEADER = "void f_encrypt(uint8_t *data, size_t blocks);"
TABLE = Random(0).randbytes(301)
EDGES = (0x00, 0x01, 0x0F, 0x10, 0x7F, 0x80, 0xFE, 0xFF)


def program(lines):
    return "\n".join(
        [
            '.section .progmem.gcc_table,"a",@progbits',
            f"table: .byte {', '.join(map(str, TABLE))}",
            '.section .text.f,"ax",@progbits',
            ".global f_encrypt",
            "f_encrypt:",
            *lines,
            "ret",
        ]
    )


def arithmetic(rng, part):
    d, s, upper, bit = rng.randrange(32), rng.randrange(32), rng.randrange(16, 32), rng.randrange(8)
    constant = rng.choice([rng.choice(EDGES), rng.randrange(-128, 256), hex(rng.randrange(256))])
    forms = [
        *(
            f"{name} r{d}, r{s}"
            for name in ("mov", "and", "or", "eor", "add", "adc", "sub", "sbc", "cp", "cpc")
        ),
        *(f"{name} r{upper}, {constant}" for name in ("ldi", "andi", "ori", "subi", "sbci", "cpi")),
        *(f"{name} r{d}" for name in ("com", "neg", "inc", "dec", "tst", "clr", "swap")),
        *(f"{name} r{d}" for name in ("lsl", "lsr", "asr", "rol", "ror")),
        *(
            f"{name} r{rng.randrange(24, 32, 2)}, {16 * rng.randrange(4) + rng.randrange(12)}"
            for name in ("adiw", "sbiw")
        ),
        *(f"{name} r{d}, {bit}" for name in ("bst", "bld")),
        *("sec", "clc", "set", "clt", "sei", "cli", "nop"),
        *(
            f"movw r{d & 30}, r{s & 30}",
            f"in r{d}, 0x3f",
            f"out 0x3f, r{d}",
            f"in r{d}, 0x3d",
            f"in r{d}, 0x3e",
        ),
        *([f"mul r{d}, r{s}"] if part.has_mul else []),
    ]
    return rng.choice(forms)


def snippet(rng, part, label):
    """Instructions that are safe from any state. Flash addresses differ, so none is left in a register."""
    one, d, s = arithmetic(rng, part), rng.randrange(26), rng.randrange(32)
    name, low = rng.choice([("X", 26), ("Y", 28), ("Z", 30)])
    address = (part.ram_start + 0x100) // 256 * 256 + rng.randrange(-3, 3)
    point = [f"ldi r{low}, lo8({address})", f"ldi r{low + 1}, hi8({address})"]
    mode = rng.choice([name, f"{name}+", f"-{name}"])
    displaced = f"{name}+{rng.randrange(64)}"
    far = ("call", "jmp") if part.has_call else ("rcall", "rjmp")
    call, jump = rng.choice([far, ("rcall", "rjmp")])
    skip = rng.choice([f"sbrc r{s}, {d % 8}", f"sbrs r{s}, {d % 8}", f"cpse r{d}, r{rng.choice([d, s])}"])
    index = rng.randrange(len(TABLE) - 1)
    entry = [f"ldi r30, lo8(table+{index})", f"ldi r31, hi8(table+{index})"]
    add_table = ["subi r30, lo8(-(table))", "sbci r31, hi8(-(table))"]
    read_sp, write_sp = ["in r28, 0x3d", "in r29, 0x3e"], ["out 0x3e, r29", "out 0x3d, r28"]
    return rng.choice(
        [
            *[[one]] * 12,
            [*point, f"ld r{d}, {mode}"],
            [*point, f"st {mode}, r{d}"],
            [*point, f"ldd r{s}, {displaced}" if name != "X" else f"ld r{s}, X"],
            [*point, f"std {displaced}, r{s}" if name != "X" else f"st X, r{s}"],
            [*entry, f"lpm r{d}, Z+", "lpm r30, Z", "mov r31, r30"],
            [f"ldi r30, {index % 256}", "ldi r31, 0", *add_table, "lpm r31, Z", "ldi r30, 9", "sub r30, r31"],
            [f"push r{d}", one, f"pop r{s}"],
            [*read_sp, f"sbiw r28, {s + 12}", *write_sp, "nop", f"adiw r28, {s + 12}", *write_sp],
            [skip, one],
            [skip, f"{jump} {label}", one, f"{label}:"],
            *[[f"{rng.choice(list(BRANCHES))} {label}", one, f"{label}:"]] * 3,
            [f"{call} {label}", f"{jump} {label}_end", f"{label}:", one, "ret", f"{label}_end:"],
        ]
    )


def random_state(rng, part):
    registers = bytes(rng.choice([rng.choice(EDGES), rng.randrange(256)]) for _ in range(32))
    return State(registers, rng.randrange(256), part.ram_end - 1 - rng.randrange(90), rng.randbytes(part.ram))


def observed(machine, state):
    """The outcome without the dead stack, where the machines leave different return addresses."""
    outcome = machine.call("f_encrypt", [0x1234, 0x80FF], state, limit=1_000_000)
    top, ram = state.sp + 1 - machine.part.ram_start, bytearray(outcome.state.ram)
    del ram[top - outcome.stack : top]
    return replace(outcome.state, ram=ram), outcome.cycles, outcome.stack


def assert_agreement(source, part, states):
    interpreter = AvrInterpreter(source, part)
    with load_in_simavr(source, HEADER, API, part) as simavr:
        assert interpreter.flash == simavr.flash
        for state in states:
            assert observed(interpreter, state) == observed(simavr, state)
    return interpreter


@pytest.mark.parametrize("mcu", MAIN_PARTS)
def test_random_programs_agree(mcu):
    part, rng, seen = PARTS[mcu], Random(mcu), set()
    for _ in range(12):
        lines = []
        for index in range(100):
            # Logging SREG and a register keeps a wrong value from being overwritten unseen.
            log = part.ram_start + index
            lines += snippet(rng, part, f".L{index}")
            lines += [
                "push r31",
                "push r30",
                "push r0",
                "in r0, 0x3f",
                f"ldi r30, lo8({log})",
                f"ldi r31, hi8({log})",
            ]
            lines += ["st Z, r0", "pop r0", "pop r30", "pop r31"]
        interpreter = assert_agreement(program(lines), part, [random_state(rng, part) for _ in range(20)])
        seen |= {instruction.mnemonic for instruction in interpreter.program.instructions.values()}
    assert seen == set(instruction_set(part))


@pytest.mark.parametrize(
    "instruction",
    [
        *(
            f"{name} r24, r25"
            for name in ("and", "or", "eor", "add", "adc", "sub", "sbc", "cp", "cpc", "mul")
        ),
        *(f"{name} r24" for name in ("com", "neg", "inc", "dec", "lsl", "lsr", "asr", "rol", "ror", "swap")),
        *(f"{name} r24, 63" for name in ("adiw", "sbiw")),
    ],
)
def test_every_first_operand_gives_the_same_result_and_flags(instruction):
    part, rng = PARTS["atmega328p"], Random(instruction)
    lines = [
        *("ldi r26, 0", "ldi r27, 1", "clr r2", ".Lnext:", "mov r24, r2", "mov r25, r3", "out 0x3f, r4"),
        *(instruction, "in r5, 0x3f", "st X+, r5", "st X+, r24", "st X+, r25", "st X+, r0", "st X+, r1"),
        *("inc r2", "brne .Lnext"),
    ]
    states = [
        replace(random_state(rng, part), registers=bytes([0, 0, 0, second, sreg]).ljust(32))
        for second in (*EDGES, *rng.randbytes(4))
        for sreg in (0x00, 0x01, 0x7E, 0x7F)
    ]
    assert_agreement(program(lines), part, states)


def test_relative_jumps_wrap_around_a_part_of_8_kib():
    part = PARTS["attiny85"]
    lines = [
        "rcall far",
        "ret",
        "near: inc r2",
        "ret",
        *["nop"] * 3000,
        '.section .text.g,"ax",@progbits',
        "far: rcall near",
    ]
    assert_agreement(program(lines), part, [random_state(Random(0), part)])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([".Lever: rjmp .Lever"], "does not return within 1,000,000 cycles"),
        (["ldi r27, 0xf0", "st X, r0"], "writes outside the RAM at line 7|crashes"),
        (["ldi r27, 0xf0", "ld r0, X"], "reads outside the RAM at line 7|crashes"),
        (["ldi r16, 0xff", "push r16", "push r16"], "no return address|crashes"),
    ],
)
def test_both_machines_report_lost_code(lines, message):
    part = PARTS["atmega328p"]
    with load_in_simavr(program(lines), HEADER, API, part) as simavr:
        for machine in (AvrInterpreter(program(lines), part), simavr):
            with pytest.raises(CrashError, match=message):
                observed(machine, random_state(Random(0), part))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["ldi r30, lo8(table+301)", "ldi r31, hi8(table+301)", "lpm r0, Z"], "outside its tables at line 8"),
        (["nop", '.section .text.g,"ax",@progbits'], "holds no instruction"),
        (["ldi r26, 5", "ldi r27, 0", "st X, r0"], "writes outside the RAM"),
    ],
)
def test_the_interpreter_stops_where_hardware_would_carry_on(lines, message):
    part = PARTS["atmega328p"]
    with pytest.raises(CrashError, match=message):
        observed(AvrInterpreter(program(lines), part), random_state(Random(0), part))
