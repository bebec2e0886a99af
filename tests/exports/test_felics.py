"""Builds a folder as FELICS does, from all its C files, with a driver that stands in for the framework."""

import re

import pytest

from bitslice_gen.errors import CheckError
from bitslice_gen.exports import felics, flash_context
from bitslice_gen.exports.felics import felics_files
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.avr.parts import PARTS
from bitslice_gen.targets.avr.simulator.simavr import simulate
from bitslice_gen.targets.avr.simulator.toolchain import compile_object, link, object_sizes
from bitslice_gen.targets.registry import TARGETS
from tests.support.builds import MINI, avr_build, command, portable_twin, write

PART = PARTS["atmega128"]
FLAGS = ("-Os", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-fdata-sections", "-g")
FRAMEWORK = {
    "cipher.h": """
#include <stdint.h>
#ifdef AVR
#include <avr/pgmspace.h>
#endif
#define SCENARIO_2 2
void RunEncryptionKeySchedule(uint8_t *key, uint8_t *roundKeys);
void RunDecryptionKeySchedule(uint8_t *key, uint8_t *roundKeys);
void Encrypt(uint8_t *block, uint8_t *roundKeys);
void Decrypt(uint8_t *block, uint8_t *roundKeys);
""",
    "test_vectors.h": """
#include "constants.h"
extern const uint8_t expectedKey[KEY_SIZE], expectedPlaintext[BLOCK_SIZE], expectedCiphertext[BLOCK_SIZE];
""",
    "driver.c": """
#include <string.h>
#include "test_vectors.h"

uint8_t key[KEY_SIZE], block[BLOCK_SIZE], roundKeys[ROUND_KEYS_SIZE] __attribute__((aligned(8)));
volatile uint8_t passed;
__attribute__((noinline)) void done(void) { __asm__ volatile(""); }

int main(void)
{
    memcpy(key, expectedKey, KEY_SIZE);
    memcpy(block, expectedPlaintext, BLOCK_SIZE);
#if SCENARIO == 2
    static const uint8_t inFlash[] PROGMEM = { IN_FLASH };
    Encrypt(block, (uint8_t *)inFlash);
    passed = !memcmp(block, expectedCiphertext, BLOCK_SIZE);
#else
    RunEncryptionKeySchedule(key, roundKeys);
    Encrypt(block, roundKeys);
    passed = !memcmp(block, expectedCiphertext, BLOCK_SIZE);
    RunDecryptionKeySchedule(key, roundKeys);
    Decrypt(block, roundKeys);
    passed &= !memcmp(block, expectedPlaintext, BLOCK_SIZE) && !memcmp(key, expectedKey, KEY_SIZE);
#endif
    done();
    return !passed;
}
""",
}


def export(build, folder):
    files, warnings = felics_files(build, portable_twin(build))
    return write(FRAMEWORK, write(files, folder) / "source"), warnings


def run_on_avr(source, *defines):
    """The round keys that the driver has made, once it has passed."""
    objects = [compile_object(path, PART, *FLAGS, *defines) for path in sorted(source.glob("*.c"))]
    image = link(objects, PART, "-Wl,--gc-sections", "-Wl,--relax")
    with simulate(image, PART) as simulator:
        ram = simulator.run(image.symbols["main"], image.symbols["done"], simulator.boot(), 10**7).state.ram
    assert ram[image.symbols["passed"] - PART.ram_start] == 1
    return ram[image.symbols.get("roundKeys", 0) - PART.ram_start :]


def check_all_scenarios(build, source):
    round_keys = run_on_avr(source, "-DSCENARIO=1")[: build.api.context_bytes]
    run_on_avr(source, "-DSCENARIO=2", f"-DIN_FLASH={','.join(map(str, round_keys))}")


@pytest.fixture(scope="module")
def build():
    return avr_build(ops="encrypt,decrypt", optimize="size")


def test_the_folder_passes_its_vector_with_round_keys_in_ram_and_in_flash(build, tmp_path):
    source, warnings = export(build, tmp_path)
    assert not warnings and "memcpy_P" not in (source / "encrypt.c").read_text()
    check_all_scenarios(build, source)


def test_code_that_cannot_read_flash_copies_its_round_keys_and_says_so(build, tmp_path, monkeypatch):
    monkeypatch.setattr(felics, "with_context_in_flash", lambda build: None)
    source, (warning,) = export(build, tmp_path)
    assert "copies them to RAM" in warning
    check_all_scenarios(build, source)


@pytest.mark.parametrize(("right", "wrong"), [("eor ", "or "), ("lpm ", "elpm ")])
def test_wrong_code_for_round_keys_in_flash_is_an_error(build, monkeypatch, right, wrong):
    render = flash_context.render
    monkeypatch.setattr(flash_context, "render", lambda *a, **k: render(*a, **k).replace(right, wrong))
    with pytest.raises(CheckError):
        flash_context.with_context_in_flash(build)


def test_a_context_that_subroutines_share_is_left_in_ram():
    assert flash_context.with_context_in_flash(avr_build(export="felics", strategy="tiny")) is None


def test_a_part_that_cannot_run_the_assembly_is_refused(build, tmp_path):
    source, _ = export(build, tmp_path)
    with pytest.raises(CheckError, match="needs the instruction CALL"):
        compile_object(source / "encrypt.c", PARTS["atmega8"], "-DSCENARIO=1")


def test_the_folder_passes_its_vector_on_the_host(build, tmp_path):
    source, _ = export(build, tmp_path)
    run_tool("cc", *FLAGS, "-DSCENARIO=0", *source.glob("*.c"), "-o", tmp_path / "driver")
    assert run_tool(tmp_path / "driver") == ""


def test_the_info_file_charges_each_function_with_just_its_own_flash(build, tmp_path):
    source, _ = export(build, tmp_path)
    info = dict(re.findall(r"^(\w+): *(.*)$", (source / "implementation.info").read_text(), re.MULTILINE))
    for key, file, symbol in [
        ("EncryptionKeySchedule", "encryption_key_schedule", "mini_init"),
        ("Encrypt", "encrypt", "mini_encrypt"),
        ("Decrypt", "decrypt", "mini_decrypt"),
    ]:
        names = [file, *re.findall(r"\w+", f"{info[key + 'Code']} {info[key + 'Constants']}")]
        objects = (compile_object(source / f"{name}.c", PART, *FLAGS, "-DSCENARIO=1") for name in names)
        wrapper = sum(object_sizes(each)[0] for each in objects) - build.report["functions"][symbol]["flash"]
        assert 0 < wrapper <= 20


def test_the_sizes_are_plain_numbers_for_the_scripts_of_felics(build, tmp_path):
    source, _ = export(build, tmp_path)
    sizes = re.findall(r"#define (\w+_SIZE) (.*)", (source / "constants.h").read_text())
    assert sizes == [
        ("BLOCK_SIZE", "8"),
        ("KEY_SIZE", "8"),
        ("ROUND_KEYS_SIZE", str(build.api.context_bytes)),
    ]


@pytest.mark.parametrize("flags", [["--ops", "ctr"], ["--key", "00" * 8]])
def test_options_that_felics_has_no_use_for_are_refused(flags):
    outcome = command(MINI, "--export", "felics", *flags)
    assert (outcome.status, "Leave out --ops and --key" in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("cipher", ["prince", "led", "present"])
def test_real_ciphers_pass_in_all_scenarios(cipher, tmp_path):
    build = avr_build(cipher, export="felics")
    check_all_scenarios(build, export(build, tmp_path)[0])


@pytest.mark.slow
@pytest.mark.parametrize("strategy", TARGETS["avr"].strategies[2:])
def test_every_strategy_passes_in_all_scenarios(strategy, tmp_path):
    build = avr_build(export="felics", strategy=strategy)
    check_all_scenarios(build, export(build, tmp_path)[0])
