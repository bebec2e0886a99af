import re

import pytest

from bitslice_gen.contract.names import hides_a_system_header
from bitslice_gen.description.load import built_in
from bitslice_gen.support.tools import run_tool
from tests.support.builds import MINI, command, write
from tests.support.c import emitted


@pytest.mark.parametrize("name", ["stdint", "string", "String", "Arduino"])
def test_a_name_that_would_hide_a_system_header_is_refused(name):
    outcome = command(MINI, "--name", name)
    assert (outcome.status, f"{name}.h would hide" in outcome.err) == (2, True)


def test_no_built_in_cipher_has_such_a_name():
    assert not any(hides_a_system_header(name.replace("-", "")) for name in built_in())


@pytest.mark.parametrize("compiler", [["gcc"], ["clang"], ["avr-gcc", "-mmcu=atmega128"]], ids=lambda c: c[0])
def test_every_header_that_generated_c_reaches_by_a_bare_name_is_known(compiler, tmp_path):
    write(emitted(MINI, "x86").files, tmp_path)
    text = run_tool(*compiler, "-E", "-dI", "it.c", folder=tmp_path)
    included = set(re.findall(r"^#include(?:_next)? <([a-z]\w*)\.h>", text, re.MULTILINE))
    assert "stdint" in included
    assert not {name for name in included if not hides_a_system_header(name)}
