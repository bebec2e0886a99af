import subprocess

import pytest

from bitslice_gen.exports.atmel import atmel_files
from bitslice_gen.support.tools import run_tool
from bitslice_gen.targets.avr.simulator.toolchain import compile_object, link
from tests.support.builds import MINI, MINI_KEY, avr_build, write

SMALL = {"ops": "encrypt,decrypt", "optimize": "size"}
DEVICES = {"atmega128": "ATmega128", "atmega2560": "ATmega2560", "attiny85": "ATtiny85"}


def avra(build, folder, before=""):
    write(atmel_files(build), folder)
    device = DEVICES[build.compiled.part.name]
    (folder / "main.asm").write_text(f'.device {device}\n{before}\n.include "{build.api.name}.asm"\n')
    return subprocess.run(["avra", "main.asm"], cwd=folder, capture_output=True, text=True, errors="replace")


def check_same_machine_code(build, folder):
    done = avra(build, folder)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    run_tool("avr-objcopy", "-I", "ihex", "-O", "binary", folder / "main.hex", folder / "main.bin")
    source = write({"gnu.S": build.source}, folder) / "gnu.S"
    linked = link(
        [compile_object(source, build.compiled.part)], build.compiled.part, "-nostdlib", "-Wl,--no-stubs"
    )
    assert len(linked.flash) >= build.report["flash"]
    assert (folder / "main.bin").read_bytes() == linked.flash


def test_avra_gives_the_machine_code_of_the_gnu_file(tmp_path):
    build = avr_build(**SMALL)
    assert build.compiled.assembly.program.tables
    check_same_machine_code(build, tmp_path)


def test_a_table_beyond_the_reach_of_lpm_does_not_assemble(tmp_path):
    done = avra(avr_build(**SMALL), tmp_path, before=".org 0x8000")
    assert done.returncode and "must lie in the first 64 KiB" in done.stderr


def test_a_part_with_another_stack_pointer_does_not_assemble(tmp_path):
    write(atmel_files(avr_build(mcu="attiny25", strategy="tiny", ops="encrypt")), tmp_path)
    for definitions, refused in ("tn25def.inc", False), ("tn85def.inc", True):
        write({"main.asm": f'.include "{definitions}"\n.include "mini.asm"\n'}, tmp_path)
        done = subprocess.run(["avra", "main.asm"], cwd=tmp_path, capture_output=True, errors="replace")
        assert (done.returncode != 0, "a stack pointer of 8 bits" in done.stderr) == (refused, refused)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cipher", "given"),
    [
        (MINI, {"mcu": "attiny85", "key": MINI_KEY, "ops": "ctr"}),
        ("prince", {"mcu": "atmega2560", "ops": "cbc-decrypt,ctr"}),
        ("present", {"ops": "encrypt", "optimize": "speed", "strategy": "table"}),
        ("present", {"ops": "encrypt,decrypt", "optimize": "size", "strategy": "tiny"}),
    ],
)
def test_other_parts_and_ciphers_give_the_same_machine_code(cipher, given, tmp_path):
    check_same_machine_code(avr_build(cipher, **given), tmp_path)


def test_a_lookup_table_is_aligned_wherever_the_file_is_included(tmp_path):
    build = avr_build(strategy="table", ops="encrypt", optimize="size")
    check_same_machine_code(build, tmp_path)
    assert avra(build, tmp_path, before="nop").returncode == 0
    run_tool("avr-objcopy", "-I", "ihex", "-O", "binary", tmp_path / "main.hex", tmp_path / "main.bin")
    for entries in build.compiled.assembly.program.pages:
        assert (tmp_path / "main.bin").read_bytes().index(bytes(entries)) % 256 == 0
