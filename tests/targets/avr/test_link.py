"""Branches, jumps and calls grow exactly when they must, and the real linker accepts the result."""

import pytest

from bitslice_gen.backend.ir import MachineLabel
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.link import link
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.avr.isa import ins
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.processor import AvrProcessor
from tests.support.avr_programs import assembly, routine_of, size_of

TARGET = MachineLabel(".Ltarget")


def filler(words: int) -> list[Instruction]:
    return [ins("sec")] * words


def transfers(sections) -> list[str]:
    items = (item for each in sections.values() for r in each for block in r.blocks for item in block.code)
    return [item.mnemonic for item in items if isinstance(item, Instruction) and item.operands]


@pytest.fixture
def linked(tmp_path):
    """The transfers that are left, once avr-gcc has linked them with no flag but the part."""

    def relax(sections, mcu: str) -> list[str]:
        relaxed = link(sections, AvrProcessor(PARTS[mcu]))
        (tmp_path / "code.S").write_text(assembly(relaxed))
        run_tool("avr-gcc", f"-mmcu={mcu}", "code.S", "-o", "code.elf", folder=tmp_path)
        return transfers(relaxed)

    return relax


@pytest.mark.parametrize(
    ("mnemonic", "forward", "distance", "expected"),
    [
        ("breq", True, 63, ["breq"]),
        ("breq", True, 64, ["brne", "rjmp"]),
        ("brcc", False, 63, ["brcc"]),
        ("brcc", False, 64, ["brcs", "rjmp"]),
        ("brne", False, 2100, ["breq", "jmp"]),
        ("rjmp", True, 2047, ["rjmp"]),
        ("rjmp", True, 2048, ["jmp"]),
        ("rjmp", False, 2047, ["rjmp"]),
        ("rjmp", False, 2048, ["jmp"]),
    ],
)
def test_a_jump_grows_only_past_its_reach(linked, mnemonic, forward, distance, expected):
    code = [ins(mnemonic, TARGET.name), *filler(distance), TARGET]
    assert linked({"main": [routine_of("main", *(code if forward else code[::-1]))]}, "atmega128") == expected


def test_one_branch_growing_can_push_another_out_of_reach(linked):
    far = MachineLabel(".Lfar")
    code = [ins("breq", TARGET.name), *[ins("brcs", far.name)] * 2, *filler(61), TARGET, *filler(9), far]
    assert linked({"main": [routine_of("main", *code)]}, "atmega128") == [
        "brne",
        "rjmp",
        *["brcc", "rjmp"] * 2,
    ]


def test_calls_are_relative_only_when_near_and_in_the_same_section(linked):
    main = routine_of("main", *(ins("rcall", name) for name in ("near", "far", "apart")))
    sections = {
        "main": [main, routine_of("near", *filler(2048)), routine_of("far")],
        "other": [routine_of("apart")],
    }
    assert linked(sections, "atmega2560") == ["rcall", "call", "call"]


@pytest.mark.parametrize("mcu", ["attiny85", "atmega8"])
def test_small_parts_reach_everywhere_by_wrapping(linked, mcu):
    main = routine_of("main", ins("rcall", "apart"), TARGET, *filler(3000), ins("brne", TARGET.name))
    sections = {"main": [main], "other": [routine_of("apart", ins("rcall", "main"))]}
    assert linked(sections, mcu) == ["rcall", "breq", "rjmp", "rcall"]


def test_code_too_large_for_the_part_still_has_a_size():
    def size(words: int) -> int:
        main = routine_of("main", TARGET, *filler(words), ins("rjmp", TARGET.name))
        return size_of(link({"main": [main]}, AvrProcessor(PARTS["attiny85"])))

    assert size(9000) - size(0) == 18000
