"""Writes files so that a failure or an interrupt leaves the earlier ones whole, and lends scratch folders."""

import os
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bitslice_gen.errors import BsgenError


def replace_files(texts: Mapping[Path, str | bytes]) -> None:
    """Writes every text beside its file first, and only then renames them all into place.

    Only the content changes: a link stays a link, a file keeps its permissions, and a pipe or a device
    is written to.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            data = text.encode() if isinstance(text, str) else text
            if path.is_dir():
                raise BsgenError(f"Cannot write {path}: it is a folder. Move it, or choose another place.")
            if path.exists() and not path.is_file():
                path.write_bytes(data)
                continue
            file = Path(os.path.realpath(path))
            draft = drafts[file] = file.with_name(f".{uuid.uuid4().hex}.tmp")
            # If a file is in the folder's place, writing the draft fails with the better message.
            with suppress(FileExistsError):
                file.parent.mkdir(parents=True)
            draft.write_bytes(data)
            if file.exists():
                shutil.copymode(file, draft)
        with _interrupts_deferred():
            for path, draft in drafts.items():
                os.replace(draft, path)
    except OSError as error:
        raise BsgenError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def using_temporary_files() -> Iterator[None]:
    """Blames the temporary folder for any OSError in the block."""
    try:
        yield
    except OSError as error:
        raise BsgenError(
            f"Cannot use the temporary folder: {error.strerror}. "
            "Set TMPDIR to a folder that has room, and where programs may run."
        ) from error


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with using_temporary_files(), tempfile.TemporaryDirectory(prefix="bsgen-") as name:
        yield Path(name)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Holds Ctrl-C back until the block ends. Only the main thread ever receives it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        signal.raise_signal(signal.SIGINT)
