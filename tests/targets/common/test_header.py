"""A header and a source that disagree do not build, and callers that use no header are not affected."""

from dataclasses import replace

import pytest

from bitslice_gen.description.load import load
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import unvalidated
from bitslice_gen.errors import CheckError
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.common.header import seal_of
from tests.support.builds import MINI, avr_build, command, write

SMALL = {"ops": "encrypt,decrypt", "optimize": "size"}
CAUSE = "from_the_same_build_as_its_header"
AVR = ("avr-gcc", "-mmcu=atmega128")
FLAGS = [("-O0",), ("-Os", "-flto", "-ffunction-sections", "-Wl,--gc-sections")]
CALLER = """
#include "mini.h"
mini_ctx ctx;
uint8_t key[8];
int main(void) { mini_init(&ctx, key); return 0; }
"""
WITHOUT_HEADER = """
void mini_init(void *, const void *);
char ctx[4096 / 8], key[8];
int main(void) { mini_init(ctx, key); return 0; }
"""


@pytest.fixture(scope="module")
def other_header():
    """Of the same name and sizes, but without a decryption."""
    return avr_build(strategy="table", ops="encrypt", optimize="size").header


@pytest.mark.parametrize("flags", FLAGS)
def test_assembly_links_only_with_its_own_header(flags, other_header, tmp_path):
    def link(header, caller=CALLER):
        write({"mini.S": avr_build(**SMALL).source, "mini.h": header, "main.c": caller}, tmp_path)
        run_tool(*AVR, *flags, "main.c", "mini.S", "-o", "main", folder=tmp_path)
        return run_tool("avr-size", tmp_path / "main").splitlines()[1].split()[0]

    assert link(avr_build(**SMALL).header) == link("", WITHOUT_HEADER)
    with pytest.raises(CheckError, match=f"undefined reference to .mini_init_{CAUSE}"):
        link(other_header)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_builds_only_with_its_own_header(compiler, other_header, tmp_path):
    def run(*arguments):
        run_tool(compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", *arguments, folder=tmp_path)

    files = unvalidated(load(MINI), read_options("mini", target="c")).files
    write({**files, "main.c": CALLER, "plain.c": WITHOUT_HEADER}, tmp_path)
    run("-flto", "-c", "mini.c")
    linking = ("-flto", "-Wno-lto-type-mismatch" if compiler == "gcc" else "-fuse-ld=lld", "mini.o")
    for caller in "main.c", "plain.c":
        run(*linking, "-Wl,--gc-sections", caller, "-o", "main")
        run_tool(tmp_path / "main")
    write({"mini.h": other_header}, tmp_path)
    with pytest.raises(CheckError, match=CAUSE):
        run(*linking, "main.c", "-o", "main")
    with pytest.raises(CheckError, match="h is from another build"):
        run("-c", "mini.c")


def test_the_size_of_the_context_and_the_cipher_are_sealed():
    compiled = avr_build(**SMALL).compiled
    cipher, api = compiled.cipher, compiled.api
    seals = [
        seal_of(cipher, api),
        seal_of(cipher, replace(api, context_bytes=api.context_bytes + 1)),
        seal_of(cipher, replace(api, context_bytes=None)),
        seal_of(cipher.with_sbox("S", tuple(range(16))), api),
    ]
    assert len(set(seals)) == len(seals)


@pytest.mark.parametrize("template", ["api.h.j2", "avr/cipher.S.j2"])
def test_a_template_that_prints_no_seal_gives_files_without_one(template, tmp_path):
    text = f'{{% set seal = none %}}{{% include "bsgen/{template}" %}}'
    if template != "api.h.j2":
        text = f"{{% set all %}}{text}{{% endset %}}{{% for line in all.splitlines() "
        text += f'if "{CAUSE}" not in line %}}{{{{ line }}}}\n{{% endfor %}}'
    templates = write({template: text}, tmp_path / "templates")
    outcome = command(
        MINI, "--ops", SMALL["ops"], "--optimize", "size", "--templates", templates, "-o", tmp_path
    )
    assert outcome.status == 0, outcome.err
    assert CAUSE not in (tmp_path / "mini.h").read_text() + (tmp_path / "mini.S").read_text()
