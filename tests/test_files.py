import os
import signal
from concurrent.futures import ThreadPoolExecutor
from errno import ENOSPC
from pathlib import Path

import pytest

from bitslice_gen.errors import BsgenError
from bitslice_gen.files import replace_files
from tests.support.outputs import files_in

OLD, NEW = {"a": "old a", "b": "old b"}, {"a": "new a", "b": "new b"}


@pytest.fixture
def folder(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def replace_all(folder):
    replace_files({folder / name: text for name, text in NEW.items()})


def fail_at_second_write(monkeypatch, error):
    write = Path.write_bytes

    def failing(path, data):
        write(path, data[:2] if data == b"new b" else data)
        if data == b"new b":
            raise error

    monkeypatch.setattr(Path, "write_bytes", failing)


def test_folders_are_made_and_the_bytes_are_utf_8_with_the_line_ends_given(tmp_path):
    replace_files({tmp_path / "x/y/z": "é\r\n\n"})
    assert (tmp_path / "x/y/z").read_bytes() == b"\xc3\xa9\r\n\n"


def test_a_reader_of_the_old_file_never_sees_it_change(folder):
    with (folder / "a").open() as reader:
        replace_all(folder)
        assert reader.read() == "old a"
    assert files_in(folder) == NEW


def test_a_full_disk_leaves_the_old_files_and_no_draft(folder, monkeypatch):
    fail_at_second_write(monkeypatch, OSError(ENOSPC, os.strerror(ENOSPC)))
    with pytest.raises(BsgenError, match=r"Cannot write .*b: No space left"):
        replace_all(folder)
    assert files_in(folder) == OLD


def test_ctrl_c_while_writing_leaves_the_old_files_and_no_draft(folder, monkeypatch):
    fail_at_second_write(monkeypatch, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        replace_all(folder)
    assert files_in(folder) == OLD


def test_ctrl_c_between_two_renames_waits_for_the_last(folder, monkeypatch):
    rename = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (rename(*paths), signal.raise_signal(signal.SIGINT)))
    # A shell starts background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            replace_all(folder)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert files_in(folder) == NEW


def test_a_folder_in_the_way_of_one_file_stops_them_all(folder):
    (folder / "b").unlink()
    (folder / "b").mkdir()
    with pytest.raises(BsgenError, match="is a folder"):
        replace_all(folder)
    assert (folder / "a").read_text() == "old a" and len(list(folder.iterdir())) == 2


def test_any_thread_may_write(folder):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(replace_all, folder).result()
    assert files_in(folder) == NEW
