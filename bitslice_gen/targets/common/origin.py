"""What made a build: the version of bsgen, and a command that makes the same files again."""

import shlex
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.sbox.tables import to_hex
from bitslice_gen.targets.common.about import comment


@dataclass(frozen=True)
class Origin:
    version: str
    command: str
    """It never holds a key or a path. Capitals stand for the user's own files."""

    @property
    def comment(self) -> str:
        return comment(f"To make it again, with bsgen {self.version}: {self.command}")


@cache
def version() -> str:
    return metadata.version("bitslice-gen")


def origin(cipher: Cipher, options: Options) -> Origin:
    """Defaults are spelled out, since a later version may have others."""
    flags = [
        *(("--sbox", f"{name}={to_hex(cipher.sboxes[name])}") for name in cipher.replaced),
        ("--name", options.name),
        ("--target", options.target),
        ("--mcu", options.mcu or None),
        ("--ops", ",".join(options.usual_blocks)),
        ("--key", "@KEY_FILE" if options.key else None),
        ("--optimize", options.optimize),
        ("--strategy", options.strategy),
        ("--blocks", options.blocks),
        ("--max-flash", options.max_flash),
        ("--max-ram", options.max_ram),
        *(("--circuit", f"CIRCUIT_FOR_{to_hex(table)}.json") for table in sorted(options.circuits)),
        ("--export", options.export),
        ("--templates", "TEMPLATE_FOLDER" if options.own_templates else None),
    ]
    described = cipher.name if cipher.built_in else f"DESCRIPTION.py:{cipher.name}"
    words = [word for flag, value in flags if value is not None for word in (flag, str(value))]
    return Origin(version(), shlex.join(["bsgen", described, *words]))
