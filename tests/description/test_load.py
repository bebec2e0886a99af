import sys

import pytest

from bitslice_gen import InputError
from bitslice_gen.description.load import load
from bitslice_gen.support.scripts import MAX_FILE_BYTES

HEAD = "from bitslice_gen import cipher\n"


def described(name, result="x ^ key"):
    return f"@cipher(block=32, key=32)\ndef {name}(x, key):\n    return {result}\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my cipher.py"


@pytest.mark.parametrize(
    ("given", "name"),
    [("led", "led-128"), ("rectangle", "rectangle-128"), ("present", "present-80"), ("LED-64", "led-64")],
)
def test_a_family_s_name_means_one_member_and_case_does_not_matter(given, name):
    assert load(given).name == name


def test_a_file_s_only_cipher_needs_no_name(file):
    file.write_text(HEAD + described("toy_32"))
    assert load(str(file)).name == "toy-32"


def test_one_of_several_is_chosen_by_name_and_the_others_do_not_run(file):
    file.write_text(HEAD + described("toy_a") + described("toy_b", "1 // 0"))
    assert load(f"{file}:toy_a").name == load(f"{file}:toy-a").name == "toy-a"
    with pytest.raises(InputError, match=r"describes toy-a, toy-b\. Choose one, as in .*\.py:toy-a"):
        load(str(file))
    with pytest.raises(InputError, match="Unknown cipher 'toy-c'"):
        load(f"{file}:toy_c")


def test_what_a_description_prints_stays_off_standard_output(file, capsys):
    file.write_text(HEAD + "print('loading')\n" + described("toy", "print(x) or x"))
    load(str(file))
    assert capsys.readouterr() == ("", "loading\n<32 bits>\n")


def test_a_script_s_main_block_does_not_run(file):
    file.write_text(HEAD + described("toy") + "if __name__ == '__main__':\n    1 // 0\n")
    assert load(str(file)).name == "toy"


def test_a_description_may_import_the_module_beside_it(file):
    file.with_name("toy_constants.py").write_text("RC = 0x01020304\n")
    file.write_text(HEAD + "from toy_constants import RC\n" + described("toy", "x ^ RC"))
    assert load(str(file)).encrypt(bytes(4), bytes(4)) == b"\1\2\3\4"
    assert str(file.parent) not in sys.path


def test_descriptions_in_two_folders_each_get_their_own_module_of_one_name(tmp_path):
    for constant in (1, 2):
        folder = tmp_path / str(constant)
        folder.mkdir()
        (folder / "toy_constants.py").write_text(f"RC = {constant}\n")
        (folder / "toy.py").write_text(HEAD + "from toy_constants import RC\n" + described("toy", "x ^ RC"))
        assert load(str(folder / "toy.py")).encrypt(bytes(4), bytes(4))[-1] == constant


def test_a_mistake_in_a_module_beside_it_is_reported_there(file):
    file.with_name("toy_steps.py").write_text("def step(x):\n    return x ^ x[1:]\n")
    file.write_text(HEAD + "from toy_steps import step\n" + described("toy", "step(x)"))
    with pytest.raises(InputError, match=r"toy_steps\.py:2: Cannot XOR .*\n    return x \^ x\[1:\]"):
        load(str(file))


def test_a_file_in_another_language_is_doubted(tmp_path):
    (tmp_path / "mine.S").write_text("mine_encrypt: ret r1\n")
    with pytest.raises(InputError, match="Is this file a description in Python"):
        load(str(tmp_path / "mine.S"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "There is no file"),
        (b"", "describes no cipher"),
        (b"\x7fELF\xff\0", "Error: "),
        (b"#" * (MAX_FILE_BYTES + 1), "larger than 1 MiB"),
    ],
    ids=["missing", "empty", "binary", "huge"],
)
def test_a_file_that_is_no_description_is_refused_by_name(content, cause, file):
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(InputError, match=cause) as raised:
        load(str(file))
    assert str(file) in str(raised.value)
