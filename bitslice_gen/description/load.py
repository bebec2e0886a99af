"""Finds a cipher by name or path, and reports a description's mistakes at its author's line."""

import linecache
import os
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
    if is_known(argument):
        return _load_file(Path(argument), None)
    raise unknown("cipher", argument, [*known, *ciphers.ALIASES])


def is_known(argument: str) -> bool:
    """Whether it is a built-in cipher's name, or else meant as a file."""
    is_file = ".py" in argument or "/" in argument or os.path.isfile(argument)
    return is_file or argument.lower() in {*built_in(), *ciphers.ALIASES}


def _load_file(path: Path, name: str | None) -> Cipher:
    if not os.path.isfile(path):
        raise InputError(f"There is no file {path}. Give a description's path, or a name from `bsgen list`.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a description.")
    # What a description prints is not a result.
    with redirect_stdout(sys.stderr), _importing_from(path.parent):
        with _blamed_on(path, None):
            found = _descriptions(runpy.run_path(str(path)).values())
        chosen = _chosen(found, path, name)
        code = chosen.function.__code__
        with _blamed_on(path, code.co_firstlineno if code.co_filename == str(path) else None):
            return chosen.trace()


def _chosen(found: dict[str, Description], path: Path, name: str | None) -> Description:
    if not found:
        raise InputError(f"{path} describes no cipher. Mark its function with @cipher(block=..., key=...).")
    if name is None and len(found) > 1:
        raise InputError(
            f"{path} describes {', '.join(found)}. Choose one, as in {path}:{next(iter(found))}."
        )
    wanted = next(iter(found)) if name is None else name.replace("_", "-")
    if wanted not in found:
        raise unknown("cipher", wanted, found)
    return found[wanted]


def _descriptions(values: Iterable[object]) -> dict[str, Description]:
    return {value.name: value for value in values if isinstance(value, Description)}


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


@contextmanager
def _blamed_on(path: Path, line: int | None) -> Iterator[None]:
    """What the author's code raises is a mistake, at the innermost line of the file or of one beside it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, DescriptionError) else f"{type(error).__name__}: {error}"
        file, source = str(path), ""
        linecache.checkcache()
        for frame, number in traceback.walk_tb(error.__traceback__):
            running = frame.f_code.co_filename
            if running == str(path) or _is_beside(path.parent, frame.f_globals.get("__name__", ""), running):
                file, line, source = running, number, linecache.getline(running, number).strip()
        if isinstance(error, SyntaxError) and not source:
            line, source, cause = error.lineno, (error.text or "").strip(), f"SyntaxError: {error.msg}"
        place = f"{file}:{line}" if line else file
        if path.suffix != ".py" and not isinstance(error, DescriptionError):
            cause += ". Is this file a description in Python?"
        raise DescriptionError(f"{place}: {cause}" + (f"\n    {source}" if source else "")) from error
