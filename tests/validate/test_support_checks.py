"""The checks that generated code must pass: each accepts the toy, and catches the fault it is there for."""

from dataclasses import replace

import pytest

from bitslice_gen.errors import CheckError
from bitslice_gen.targets.avr.parts import PARTS
from tests.support import avr
from tests.support.toy import LOW_FLASH_GUARD, toy, with_fault

KEY = bytes.fromhex("0f1e2d3c4b5a6978")
TOY = toy(PARTS["atmega128"])
# Worked out apart from the model: each byte plus its constant, XOR the key.
VECTOR = (KEY, bytes.fromhex("0001020304050607"), bytes.fromhex("0c118c2172650e1c"))


@pytest.mark.parametrize("check", avr.SAFETY_CHECKS)
@pytest.mark.parametrize(
    ("mcu", "key"), list(zip(avr.MAIN_PARTS, (None, KEY, KEY, None))), ids=avr.MAIN_PARTS
)
def test_sound_code_passes(check, mcu, key):
    check(toy(PARTS[mcu], key))


@pytest.mark.parametrize(
    ("check", "right", "wrong", "message"),
    [
        (avr.check_long_calls, "cp r16, r1 | cpc r17, r1", "tst r16", "count of 256 disagrees"),
        (avr.check_c_callers, "pop r16 | ret", "pop r16 | inc r5 | ret", "loses its caller's values"),
        (avr.check_c_callers, "sub r0, r18", "add r0, r18", "toy_decrypt is wrong"),
        (avr.check_interrupts, "clr r1", "in r0, 0x3f | sei | clr r1 | out 0x3f, r0", "lets an interrupt in"),
        (avr.check_interrupts, "clr r1", "clr r1 | cli", "changes the I flag"),
        (avr.check_stack_pointer_is_never_torn, "cli", "nop", "half written|crashes"),
        (avr.check_large_program, "call toy_", "rcall toy_", "relocation truncated"),
        (avr.check_high_link_is_right_or_refused, LOW_FLASH_GUARD, "", "is wrong"),
        (avr.check_unused_functions_are_dropped, ".text.toy_ctr", ".text.toy_encrypt", "share a section"),
        (
            avr.check_other_compilers_see_nothing,
            "#ifdef __AVR__",
            "#ifndef __AVR__ | .byte 1 | #else",
            "assembles to something",
        ),
        (avr.check_parts_without_movw_are_refused, "#error", "// ", "no #error"),
        (avr.check_other_parts_are_right_or_refused, '#error "toy was', "// ", "call is not among"),
        (avr.check_corrupted_text_is_caught, "clr r1", "clr r1" + " | eor r0, r18" * 99, "validation passes"),
    ],
)
def test_a_fault_is_caught(check, right, wrong, message):
    with pytest.raises((AssertionError, CheckError), match=message):
        check(with_fault(TOY, right, wrong))


def test_data_below_the_stack_pointer_passes_unless_interrupted():
    below_sp = "in r28, 0x3d | in r29, 0x3e | push r0 | pop r0 | ld r0, Y | movw r28, r24"
    faulty = with_fault(
        toy(PARTS["atmega128"], KEY),
        "st X+, r0 | dec r19 | brne .Ltoy_forward",
        f"{below_sp} | st X+, r0 | dec r19 | brne .Ltoy_forward",
    )
    avr.check_validates(faulty)
    with pytest.raises(AssertionError, match="is wrong"):
        avr.check_interrupts(faulty)


def test_a_static_variable_passes_unless_reentered():
    faulty = with_fault(
        TOY,
        "add r0, r1",
        ".comm spill, 1 | add r0, r1 | sts spill, r0 | nop | nop | nop | nop | lds r0, spill",
    )
    avr.check_c_callers(faulty)
    with pytest.raises(AssertionError, match="is wrong"):
        avr.check_interrupts(faulty)


def test_a_table_among_other_progmem_data_is_caught_in_a_large_program():
    faulty = with_fault(with_fault(TOY, LOW_FLASH_GUARD, ""), ".progmem.gcc_toy", ".progmem.data.toy")
    avr.check_c_callers(faulty)
    with pytest.raises(AssertionError, match="is wrong"):
        avr.check_large_program(faulty)


def test_a_header_without_c_linkage_is_caught():
    with pytest.raises(CheckError, match="undefined reference"):
        avr.check_cpp_caller(replace(TOY, header=TOY.header.replace("__cplusplus", "NEVER")))


def test_a_header_with_a_false_vector_is_caught():
    with pytest.raises(AssertionError, match="no asymmetric vector"):
        avr.check_header_shows_byte_order(replace(TOY, header=TOY.header.replace("0607", "0706")))


def test_known_vectors_are_run_without_the_model():
    avr.check_vectors(replace(TOY, model=None), [VECTOR])
    with pytest.raises(CheckError, match="disagrees"):
        avr.check_vectors(TOY, [(*VECTOR[:2], VECTOR[2][::-1])])


@pytest.mark.parametrize(
    ("work", "counted"),
    [
        ("ctr16", ["ctr"]),
        ("cbc128", ["init", "cbc_encrypt", "cbc_decrypt"]),
        ("block", ["encrypt"]),
        ("tiny", ["init", "encrypt"]),
    ],
)
def test_a_work_costs_its_functions_and_three_cycles_for_each_call(work, counted):
    build = toy(TOY.part, KEY if avr.WORKS[work].built_in_key else None, avr.WORKS[work].operations)
    validation = avr.check_validates(build)
    cycles = sum(validation.functions[f"toy_{name}"].cycles + 3 for name in counted)
    assert avr.measure(build, work) == avr.Measurement(cycles, validation.flash)
