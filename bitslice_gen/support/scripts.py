"""Runs a user's Python file, and reports its mistakes at its author's line."""

import linecache
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from bitslice_gen.errors import DescriptionError, InputError

MAX_FILE_BYTES = 1 << 20


@contextmanager
def running(path: Path) -> Iterator[dict[str, object]]:
    """Gives the names that the file defines. Its functions may be called until the block ends."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a description.")
    # What the file prints is not a result.
    with redirect_stdout(sys.stderr), _importing_from(path.parent):
        with blamed_on(path):
            names = runpy.run_path(str(path))
        yield names


@contextmanager
def blamed_on(path: Path, function: object = None) -> Iterator[None]:
    """What the author's code raises is a mistake, at the innermost line of the file or of one beside it.

    Failing that, it is at the function's first line.
    """
    code = getattr(function, "__code__", None)
    line = code.co_firstlineno if code and code.co_filename == str(path) else None
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, DescriptionError) else f"{type(error).__name__}: {error}"
        file, source = str(path), ""
        linecache.checkcache()
        for frame, number in traceback.walk_tb(error.__traceback__):
            name = frame.f_code.co_filename
            if name == str(path) or _is_beside(path.parent, frame.f_globals.get("__name__", ""), name):
                file, line, source = name, number, linecache.getline(name, number).strip()
        if isinstance(error, SyntaxError) and not source:
            line, source, cause = error.lineno, (error.text or "").strip(), f"SyntaxError: {error.msg}"
        place = f"{file}:{line}" if line else file
        if path.suffix != ".py" and not isinstance(error, DescriptionError):
            cause += ". Is this file a description in Python?"
        raise DescriptionError(f"{place}: {cause}" + (f"\n    {source}" if source else "")) from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Lets a description import the modules beside it. They come last, so that none hides a library.

    They are forgotten afterwards, since a description elsewhere may have its own of the same names.
    """
    usual, imported = sys.path, set(sys.modules)
    sys.path = [*usual, str(folder.absolute())]
    try:
        yield
    finally:
        sys.path = usual
        for name in set(sys.modules) - imported:
            if _is_beside(folder, name, getattr(sys.modules[name], "__file__", None) or ""):
                del sys.modules[name]


def _is_beside(folder: Path, module: str, file: str) -> bool:
    """Whether the module was found in the folder itself. A virtual environment below it does not count."""
    top = folder.absolute() / module.partition(".")[0]
    return top.name != "bitslice_gen" and (
        Path(file) == top.with_name(f"{top.name}.py") or top in Path(file).parents
    )
