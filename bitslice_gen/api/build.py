"""One build for any target, in any of its exported forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.driver.options import read_options
from bitslice_gen.driver.pipeline import Code, Dump, compile_cipher, unheeded
from bitslice_gen.errors import CheckError
from bitslice_gen.strategies.common.circuits import Progress
from bitslice_gen.support.files import replace_files
from bitslice_gen.support.render import overridden_by


@dataclass(frozen=True)
class Build:
    """Validated code. Nothing is on disk until `write`."""

    files: Mapping[str, str] = field(repr=False)
    """The texts, by relative path."""
    report: Mapping[str, Any]
    checked: str
    """Says what validated the code."""
    warnings: tuple[str, ...]

    def write(self, folder: str | PathLike[str]) -> None:
        """Replaces all the files, or none."""
        replace_files({Path(folder, path): text for path, text in self.files.items()})


def make_build(
    cipher: Cipher,
    options: Options,
    templates: Path | None = None,
    progress: Progress = unheeded,
    dump: Dump = unheeded,
) -> Build:
    options = replace(options, own_templates=templates is not None)
    with overridden_by(templates):
        try:
            code = compile_cipher(cipher, options, progress, dump)
            return _exported(code, progress) if options.export else _plain(code)
        except CheckError as error:
            if templates is None:
                raise
            raise CheckError(f"{error} Check what the templates in {templates} print.") from None


def _plain(code: Code[Any]) -> Build:
    return Build(code.files, code.report, code.checked, code.warnings)


def _exported(code: Code[Any], progress: Progress) -> Build:
    from bitslice_gen.exports.arduino import arduino_files
    from bitslice_gen.exports.atmel import atmel_files
    from bitslice_gen.exports.felics import felics_files

    cipher, options = code.compiled.cipher, code.compiled.options
    if options.export == "atmel":
        return replace(
            _plain(code), files=atmel_files(code), checked=f"The same code in GNU syntax: {code.checked}"
        )

    wanted = read_options(options.name, target="c", ops=options.operations, key=options.key)
    portable = compile_cipher(cipher, replace(wanted, own_templates=options.own_templates), progress)
    if options.export == "arduino":
        files, warnings = arduino_files(code, portable), list[str]()
    else:
        files, warnings = felics_files(code, portable)
    checked = f"The assembly: {code.checked} The portable C: {portable.checked}"
    return Build(files, code.report, checked, (*portable.warnings, *warnings))
