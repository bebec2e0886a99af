"""Finds a cipher by name or path, and reports a description's mistakes at its author's line."""

import pkgutil
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path

from bitslice_gen import ciphers
from bitslice_gen.description.cipher import Cipher, Description
from bitslice_gen.errors import DescriptionError, InputError, unknown

MAX_FILE_BYTES = 1 << 20


def built_in() -> dict[str, Description]:
    modules = (
        import_module(f"{ciphers.__name__}.{found.name}") for found in pkgutil.iter_modules(ciphers.__path__)
    )
    return _descriptions(value for module in modules for value in vars(module).values())


def load(argument: str) -> Cipher:
    """`argument` is a built-in cipher's name, `FILE.py`, or `FILE.py:NAME` for one of a file's ciphers."""
    file, colon, name = argument.rpartition(".py:")
    if colon:
        return _load_file(Path(f"{file}.py"), name)
    known = built_in()
    name = ciphers.ALIASES.get(argument.lower(), argument.lower())
    if name in known:
        return known[name].trace()
    if argument.endswith(".py") or "/" in argument or Path(argument).is_file():
        return _load_file(Path(argument), None)
    raise unknown("cipher", argument, [*known, *ciphers.ALIASES])


def _load_file(path: Path, name: str | None) -> Cipher:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give a description's path, or a name from `bsgen list`.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a description.")
    with _blamed_on(path, None):
        found = _descriptions(runpy.run_path(str(path)).values())
    if not found:
        raise InputError(f"{path} describes no cipher. Mark its function with @cipher(block=..., key=...).")
    if name is None and len(found) > 1:
        raise InputError(
            f"{path} describes {', '.join(found)}. Choose one, as in {path}:{next(iter(found))}."
        )
    wanted = next(iter(found)) if name is None else name.replace("_", "-")
    if wanted not in found:
        raise unknown("cipher", wanted, found)
    with _blamed_on(path, found[wanted].function.__code__.co_firstlineno):
        return found[wanted].trace()


def _descriptions(values: Iterable[object]) -> dict[str, Description]:
    return {value.name: value for value in values if isinstance(value, Description)}


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Lets a description import the modules beside it. They come last, so that none hides a library."""
    usual, sys.path = sys.path, [*sys.path, str(folder.absolute())]
    try:
        yield
    finally:
        sys.path = usual


@contextmanager
def _blamed_on(path: Path, line: int | None) -> Iterator[None]:
    """Runs the author's code. What it prints is not a result, and what it raises is its mistake."""
    try:
        with redirect_stdout(sys.stderr), _importing_from(path.parent):
            yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, DescriptionError) else f"{type(error).__name__}: {error}"
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        source = ""
        if own:
            line, source = own[-1].lineno, own[-1].line or ""
        elif isinstance(error, SyntaxError):
            line, source, cause = error.lineno, (error.text or "").strip(), f"SyntaxError: {error.msg}"
        place = f"{path}:{line}" if line else str(path)
        raise DescriptionError(f"{place}: {cause}" + (f"\n    {source}" if source else "")) from error
