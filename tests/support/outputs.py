"""Turns what a user gets, a source, a header and a report, into a build that the AVR checks take."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import bitslice_gen
from bitslice_gen.cli.summary import summary
from bitslice_gen.contract.capi import Api, Operation
from bitslice_gen.driver.model import CipherSource
from bitslice_gen.targets.avr.parts import PARTS
from tests.support.client import Build

ROOT = Path(__file__).parent.parent.parent
TINY = str(Path(__file__).with_name("tiny.py"))
BSGEN = (sys.executable, "-c", "from bitslice_gen.cli import main; main()")


def files_in(folder: Path) -> dict[str, str]:
    return {path.name: path.read_bytes().decode() for path in sorted(folder.iterdir())}


def report_of(files: Mapping[str, str]) -> dict:
    (text,) = (text for name, text in files.items() if name.endswith(".json"))
    return json.loads(text)


def build_of(files: Mapping[str, str], cipher: CipherSource, key: bytes | None = None) -> Build:
    report = report_of(files)
    name = report["name"]
    operations = tuple(each for each in Operation if f"{name}_{each.name.lower()}" in report["functions"])
    context = None if report["key_built_in"] else report["context"]
    api = Api(name, report["block_bits"] // 8, report["key_bits"] // 8, operations, context)
    model = bitslice_gen.load(cipher)
    return Build(files[f"{name}.S"], files[f"{name}.h"], api, PARTS[report["mcu"]], model, key)


def compiled(cipher: CipherSource, **options) -> Build:
    build = bitslice_gen.compile(cipher, verify="simavr", **options)
    return build_of(build.files, cipher, options.get("key"))


def committed_folder(cipher: str) -> Path:
    return ROOT / "generated" / cipher.replace("-", "")


def committed(cipher: str) -> Build:
    """The default build of a built-in cipher, at no cost. test_generated.py keeps it current."""
    return build_of(files_in(committed_folder(cipher)), cipher)


def readme_with_output() -> str:
    """The README, with what the command printed as it wrote the committed PRINCE."""
    files = files_in(committed_folder("prince"))
    shown = summary("PRINCE", report_of(files), Path("generated/prince"), list(files))
    shown += "\nValidated in the built-in interpreter and in simavr.\n"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.sub(r"(?s)(?<=\$ bsgen prince --target avr\n).*?(?=```)", shown, readme, count=1)


def run_bsgen(*arguments: object, folder: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    """The command in a process of its own, which works in `folder` and keeps its cache there."""
    variables = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")} | environment
    command = [*BSGEN, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
