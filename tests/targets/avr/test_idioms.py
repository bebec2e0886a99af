from dataclasses import replace
from functools import cache, partial
from random import Random

import pytest

from bitslice_gen.backend.ir import Copy, Snippet
from bitslice_gen.backend.isa import Instruction
from bitslice_gen.backend.operands import Reg
from bitslice_gen.errors import CheckError
from bitslice_gen.linear import Network, WordMap, synthesise
from bitslice_gen.linear.network import LongRotate, Permute
from bitslice_gen.targets.avr.idioms import costs, lower
from bitslice_gen.targets.avr.isa import ZERO, ins
from bitslice_gen.targets.avr.linear_check import check_snippet
from bitslice_gen.targets.avr.parts import PARTS, Part
from bitslice_gen.targets.avr.simulator.interpreter import AvrInterpreter
from bitslice_gen.targets.avr.snippets import side_by_side
from bitslice_gen.targets.avr.timing import timing
from bitslice_gen.validate.simulator import State
from tests.support import linear_maps as maps

MEGA, TINY = PARTS["atmega128"], PARTS["attiny85"]


@cache
def function_of(mnemonic, operands):
    return AvrInterpreter(f'.section .text,"ax",@progbits\n.global f\nf: {mnemonic} {operands}\nret', MEGA)


def interpret(snippet: Snippet, words: list[int]) -> list[int]:
    """Runs each instruction in the interpreter, with its virtual operands in r16 and r17."""
    state = State(bytes(32), Random(sum(words)).getrandbits(7), MEGA.ram_start + 1, bytes(2))
    values = dict(zip(snippet.inputs, words))

    def read(register: Reg) -> int:
        return values.get(register, 0xA5) if register.is_virtual else state.registers[register]

    for item in snippet.code:
        if isinstance(item, Copy):
            values.update(zip(item.targets, [read(source) for source in item.sources]))
            continue
        seats = dict(zip((op for op in item.operands if isinstance(op, Reg) and op.is_virtual), (16, 17)))
        registers = list(state.registers)
        for register, seat in seats.items():
            registers[seat] = read(register)
        operands = (f"r{int(seats.get(op, op))}" if isinstance(op, Reg) else str(op) for op in item.operands)
        function = function_of(item.mnemonic, ", ".join(operands))
        state = function.call("f", [], replace(state, registers=registers), limit=10).state
        values.update((register, state.registers[seat]) for register, seat in seats.items())
    assert state.registers[ZERO] == 0
    return [values[register] for register in snippet.outputs]


def cycles(snippet: Snippet, part: Part) -> int:
    return sum(timing(part).of(item) if isinstance(item, Instruction) else 1 for item in snippet.code)


def lowered(map: WordMap, part: Part = MEGA) -> Snippet:
    return lower(synthesise(map, costs(part), False), part)


def mnemonics(snippet: Snippet) -> set[str]:
    return {item.mnemonic for item in snippet.code if isinstance(item, Instruction)}


@pytest.mark.parametrize("part", [MEGA, TINY], ids=lambda part: part.name)
@pytest.mark.parametrize("make", [maps.random_map, maps.random_circuit, partial(maps.random_permutation, 8)])
def test_code_computes_the_map_in_the_promised_cycles(make, part):
    for seed in range(40):
        network = synthesise(make(seed), costs(part), False)
        snippet = lower(network, part)
        maps.assert_computes(network.map, partial(interpret, snippet))
        assert cycles(snippet, part) == network.cost


@pytest.mark.parametrize("part", [MEGA, TINY], ids=lambda part: part.name)
def test_every_short_rotation_of_several_words_is_right(part):
    for (length, amount), cost in costs(part).long_rotations.items():
        if length <= 4:
            words, map = tuple(range(length)), maps.rotation(8 * length, amount)
            snippet = lower(Network(map, (LongRotate(words, amount),), words, cost), part)
            maps.assert_computes(map, partial(interpret, snippet))
            assert cycles(snippet, part) == cost


def test_every_permutation_in_the_table_passes_the_check():
    for sources, cost in costs(TINY).permutations.items():
        map = WordMap(8, 1, tuple(1 << source for source in sources))
        assert cycles(lower(Network(map, (Permute(0, sources),), (0,), cost), TINY), TINY) == cost


def test_only_parts_that_have_it_multiply():
    with_mul, without = (lowered(maps.rotation(16, 13), part) for part in (MEGA, TINY))
    assert "mul" in mnemonics(with_mul) - mnemonics(without)
    assert (cycles(with_mul, MEGA), cycles(without, TINY)) == (9, 10)


def test_a_plain_xor_network_works_on_all_lanes():
    snippet = lowered(WordMap(1, 2, (0b11, 0b01)))
    assert interpret(snippet, [0x5A, 0x0F]) == [0x55, 0x5A]


@pytest.mark.parametrize(
    "map",
    [
        maps.prince_mix(0, "block0 col0 col1 row0 row1"),
        maps.rotation(16, 13),
        maps.rotation(8, 1, group=4),
        maps.prince_whitening_key(),
    ],
)
def test_the_check_misses_no_dropped_instruction(map):
    snippet = lowered(map)
    for index in range(len(snippet.code)):
        with pytest.raises(CheckError):
            check_snippet(replace(snippet, code=snippet.code[:index] + snippet.code[index + 1 :]), map)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ([ins("rol", Reg(32))], "lane 0 of output 0 wrong"),
        ([ins("lsl", Reg(32)), ins("adc", Reg(32), Reg(32))], "not known to be linear"),
        ([ins("and", Reg(32), Reg(32))], "not known to be linear"),
        ([ins("mul", Reg(32), Reg(32))], "power of two"),
        ([ins("eor", Reg(32), Reg(33))], "before writing"),
        ([ins("eor", ZERO, Reg(32))], "r1"),
    ],
)
def test_the_check_names_the_fault(code, fault):
    with pytest.raises(CheckError, match=fault):
        check_snippet(Snippet((Reg(32),), (Reg(32),), tuple(code)), maps.rotation(8, 1))


def test_a_network_that_does_not_match_its_map_is_not_lowered():
    network = synthesise(maps.rotation(16, 1), costs(MEGA), False)
    with pytest.raises(CheckError):
        lower(replace(network, map=maps.rotation(16, 2)), MEGA)


def test_rotations_side_by_side_load_one_factor_and_clear_r1_once():
    rows = tuple(1 << (bit + 3) % 16 for bit in range(16))
    network = synthesise(WordMap(8, 2, rows), costs(MEGA), False)
    both, one = side_by_side(network, 2, MEGA), lower(network, MEGA)
    mnemonics = [item.mnemonic for item in both.code if isinstance(item, Instruction)]
    assert [mnemonics.count(each) for each in ("mul", "ldi", "clr")] == [4, 1, 1]
    assert interpret(both, [0x12, 0x34, 0xAB, 0xCD]) == interpret(one, [0x12, 0x34]) + interpret(
        one, [0xAB, 0xCD]
    )
