"""Calls at the end of a routine become jumps, and then nothing where the callee can come next."""

from bitslice_gen.backend.calls import falling_through, users, with_tail_call
from bitslice_gen.backend.ir import MachineLabel
from bitslice_gen.targets.avr.isa import ins
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.processor import AvrProcessor
from tests.support.avr_programs import routine_of

ISA = AvrProcessor(PARTS["atmega128"]).isa


def mnemonics(routine):
    return " ".join(instruction.mnemonic for instruction in routine.instructions)


def calling(name, callee):
    return with_tail_call(routine_of(name, ins("sec"), ins("rcall", callee)), ISA)


def test_a_last_call_becomes_a_jump_that_still_counts_as_a_use():
    main, leaf = calling("main", "leaf"), routine_of("leaf")
    assert mnemonics(main) == "sec rjmp"
    assert users([main, leaf, routine_of("idle")]) == {"main": {"main"}, "leaf": {"main"}, "idle": set()}


def test_a_return_that_something_jumps_to_stays():
    routine = routine_of("main", ins("breq", ".Lend"), ins("rcall", "leaf"), MachineLabel(".Lend"))
    assert with_tail_call(routine, ISA) == routine


def test_only_one_routine_runs_on_into_another_and_none_into_another_section():
    section = [
        routine_of("c"),
        calling("b", "c"),
        calling("rival", "c"),
        calling("a", "b"),
        calling("d", "far"),
    ]
    assert [(routine.name, mnemonics(routine)) for routine in falling_through(section)] == [
        ("rival", "sec rjmp"), ("a", "sec"), ("b", "sec"), ("c", "ret"), ("d", "sec rjmp")
    ]  # fmt: skip
