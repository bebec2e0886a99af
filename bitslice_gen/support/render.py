"""Renders every template of the package, or the user's own in its place."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import jinja2
from jinja2 import Environment, FileSystemLoader

from bitslice_gen.errors import InputError

_MARK = "__jinja_exception__"
# What checks a build must not change with the templates that it checks.
_FIXED = ("validate/", "sbox/", "c/driver.c.j2", "c/timer.c.j2")


def _environment(loader: jinja2.BaseLoader) -> Environment:
    return Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


_LOADER = FileSystemLoader(Path(__file__).parent.parent / "templates")
_SHIPPED = _environment(_LOADER)
_overrides: ContextVar[Environment | None] = ContextVar("overrides", default=None)


def render(template_name: str, **context: object) -> str:
    overrides = _overrides.get()
    if overrides is None or template_name.startswith(_FIXED):
        return _SHIPPED.get_template(template_name).render(context)
    with _blamed_on(template_name):
        return overrides.get_template(template_name).render(context)


def overridable() -> list[str]:
    return [name for name in _LOADER.list_templates() if not name.startswith(_FIXED)]


@contextmanager
def overridden_by(folder: Path | None) -> Iterator[None]:
    """Within the block, templates are looked for in `folder` first. `bsgen/NAME` is the shipped one."""
    token = _overrides.set(_checked(folder) if folder else None)
    try:
        yield
    finally:
        _overrides.reset(token)


def _checked(folder: Path) -> Environment:
    """Finds what mistakes it can now, and not after the compiler's work."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give --templates the folder of your templates.")
    own = FileSystemLoader(folder, encoding="utf-8-sig")
    environment = _environment(jinja2.ChoiceLoader([own, jinja2.PrefixLoader({"bsgen": _LOADER}), _LOADER]))
    found = [name for name in overridable() if (folder / name).is_file()]
    if not found:
        raise InputError(
            f"{folder} overrides no template. Give yours the paths of the shipped ones, such as "
            f"{folder / 'api.h.j2'} and {folder / 'avr/cipher.S.j2'}."
        )
    for name in found:
        with _blamed_on(str(folder / name)):
            environment.get_template(name)
    return environment


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    """Jinja gives each template a frame in the traceback. The innermost one is where it went wrong."""
    try:
        yield
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [f"{each.f_code.co_filename}:{line}" for each, line in frames if _MARK in each.f_globals]
        match error:
            case jinja2.TemplateSyntaxError():
                lines, cause = [f"{error.filename}:{error.lineno}"], error.message or "bad syntax"
            case jinja2.TemplateNotFound():
                cause = f"there is no template {error.name}"
            case UnicodeDecodeError():
                cause = "a template is not UTF-8"
            case RecursionError():
                cause = "a template includes or extends itself, where bsgen/NAME would name the shipped one"
            case _:
                cause = str(error)
        raise InputError(
            f"{lines[-1] if lines else place}: {cause.rstrip('.')}. Correct the template."
        ) from error
