import json

import pytest

from tests.support.builds import MINI, MINI_KEY, avr_build, command, write

ENCRYPT = """
#include <stddef.h>
#include <stdint.h>

typedef struct { uint8_t key[8]; } own_ctx;
static uint8_t S[16] = { 12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2 };

void own_init(own_ctx *ctx, const uint8_t *key)
{
    for (uint8_t i = 0; i < 8; i++) ctx->key[i] = key[i];
}

void own_encrypt(const own_ctx *ctx, uint8_t *x, size_t blocks)
{
    for (; blocks--; x += 8) {
        uint32_t constant = 0;
        for (uint8_t round = 0; round < 6; round++) {
            uint8_t y[8];
            for (uint8_t i = 0; i < 8; i++) {
                uint8_t v = x[i] ^ ctx->key[i];
                y[(i + 7) & 7] = S[v >> 4] << 4 | S[v & 15];
            }
            constant += 0x9E3779B1;
            for (uint8_t i = 0; i < 8; i++) x[i] = y[i] ^ (i < 4 ? 0 : constant >> 8 * (7 - i));
        }
        for (uint8_t i = 0; i < 8; i++) x[i] ^= ctx->key[i];
        /* HOLE */
    }
}
"""


def bench(path, *flags):
    return command("bench", MINI, "--code", path, "--json", *flags)


def bench_c(folder, hole="", *flags):
    return bench(write({"own.c": ENCRYPT.replace("/* HOLE */", hole)}, folder) / "own.c", *flags)


def test_a_c_file_is_measured_with_its_static_ram(tmp_path):
    (row,) = json.loads(bench_c(tmp_path).out)
    assert (row["scenario"], row["ran_in"], row["variant"]) == (0, "simavr", str(tmp_path / "own.c"))
    assert row["static_ram"] == 16 and row["ram"] == 8 + 8 + 8 + 16 + row["stack"]
    assert row["cycles"] > 6 * 8 * 10 and row["notes"] == []


def test_a_generated_file_measures_as_its_report_says(tmp_path):
    build = avr_build(export="arduino", optimize="size")
    first, second = json.loads(bench(write(build.files, tmp_path) / "mini.S", "--mcu", "atmega328p").out)
    cycles = {name: each["cycles"] + 3 for name, each in build.report["functions"].items()}
    assert first["cycles"] == cycles["mini_init"] + cycles["mini_cbc_encrypt"] + cycles["mini_cbc_decrypt"]
    assert (second["cycles"], second["flash"]) == (cycles["mini_ctr"], build.report["flash"])
    assert "round keys are in RAM" in second["notes"][0]


def test_a_built_in_key_must_be_given_and_right(tmp_path):
    build = avr_build(ops="ctr", key=MINI_KEY, optimize="size")
    path = write({"mini.S": build.source}, tmp_path) / "mini.S"
    assert "Give that key with --key" in bench(path).err
    assert "disagrees with the model" in bench(path, "--key", "00" * 8).err
    (row,) = json.loads(bench(path, "--key", MINI_KEY.hex()).out)
    assert (row["scenario"], row["ram"]) == (2, 16 + 8 + build.report["ram"])


def test_code_whose_time_varies_gets_a_figure_and_a_note(tmp_path):
    (row,) = json.loads(bench_c(tmp_path, "for (volatile uint8_t i = x[0]; i; i--) {}").out)
    assert row["notes"][0].startswith("Not constant time")


@pytest.mark.parametrize(
    ("hole", "cause"),
    [
        ("x[3] ^= 1;", "disagrees with the model at byte 3"),
        ("if (blocks == 1) x[0] ^= 1;", "with a count of 2 disagrees"),
        ("for (;;) {}", "does not return within"),
        ('__asm__ volatile(".word 0x0001");', "crashes"),
        ("((own_ctx *)ctx)->key[0]++;", "writes to `ctx`, which is const"),
        ('__asm__ volatile("inc r1");', "does not preserve r1"),
    ],
)
def test_wrong_code_gets_a_message_and_no_figure(tmp_path, hole, cause):
    outcome = bench_c(tmp_path, hole)
    assert (outcome.status, outcome.out) == (1, "")
    assert "own.c gets no figure" in outcome.err and cause in outcome.err


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"a.c": "void f(void) {}"}, [], "exports no function of the C API"),
        ({"a.c": "\nnonsense"}, [], "a.c:2:"),
        ({"a.txt": ""}, [], "neither a .S nor a .c file"),
        ({"a.c": "void a_ctr(void) {} void b_ctr(void) {}"}, [], "has functions for a and b"),
        ({"a.S": ".global a_init, a_ctr\na_init:\na_ctr: ret\n"}, [], "The size of a_ctx is unknown"),
        ({"a.c": "void a_init(void) {} void a_ctr(void) {}"}, [], "must declare the type a_ctx"),
        ({"a.c": ENCRYPT}, ["--scenario", "1"], "lacks own_cbc_encrypt and own_cbc_decrypt"),
        ({"a.c": ENCRYPT}, ["--key", "00" * 8], "Leave out --key"),
        ({"a.c": ENCRYPT}, ["--optimize", "size"], "--optimize cannot change"),
        ({"a.c": ENCRYPT}, ["prince"], "against one cipher"),
    ],
)
def test_a_file_that_cannot_be_measured_is_refused(tmp_path, files, flags, cause):
    outcome = bench(write(files, tmp_path) / next(iter(files)), *flags)
    assert outcome.status == 2 and cause in outcome.err
