import os
import signal
from concurrent.futures import ThreadPoolExecutor
from errno import ENOSPC
from pathlib import Path

import pytest

from bitslice_gen.errors import BsgenError
from bitslice_gen.support.files import replace_files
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
    with pytest.raises(KeyboardInterrupt):
        replace_all(folder)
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


def test_a_link_stays_and_the_file_behind_it_is_replaced(folder):
    (folder / "link").symlink_to("a")
    replace_files({folder / "link": "new a"})
    assert (folder / "link").is_symlink() and (folder / "a").read_text() == "new a"


def test_a_private_file_stays_private(folder):
    (folder / "a").chmod(0o600)
    replace_all(folder)
    assert (folder / "a").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        replace_files({tmp_path / "pipe": "text"})
        assert reader.read() == "text" and (tmp_path / "pipe").is_fifo()


def test_a_file_in_the_place_of_the_folder_is_named_as_that(folder):
    with pytest.raises(BsgenError, match="Not a directory"):
        replace_all(folder / "a")
