"""The JSON report. It depends on the command alone, and never holds the user's key."""

import json
from typing import Any

from bitslice_gen.contract.capi import Api
from bitslice_gen.contract.options import Options
from bitslice_gen.description.cipher import Cipher
from bitslice_gen.sbox.tables import to_hex
from bitslice_gen.targets.avr.assemble import Assembly, size
from bitslice_gen.targets.avr.emit import Compiled
from bitslice_gen.targets.common.about import vectors
from bitslice_gen.validate import Validation

Report = dict[str, Any]

_FORMAT = 1
_VECTORS = 4


def make_report(compiled: Compiled, validation: Validation) -> Report:
    cipher, api, options = compiled.cipher, compiled.api, compiled.options
    context = api.context_bytes or 0
    blocks = {api.symbol(operation): count for operation, count in options.usual_blocks.items()}
    functions = {
        symbol: {
            "blocks": blocks.get(symbol),
            "cycles": cost.cycles,
            "flash": cost.flash,
            "ram": context + validation.static_ram + cost.stack,
            "stack": cost.stack,
        }
        for symbol, cost in validation.functions.items()
    }
    stack = max(cost.stack for cost in validation.functions.values())
    own = {
        "mcu": options.mcu,
        "optimize": options.optimize,
        "flash": validation.flash,
        "ram": context + validation.static_ram + stack,
        "functions": functions,
        "symbols": _symbols(compiled.assembly),
    }
    return report(cipher, api, options, compiled.plan.strategy, compiled.plan.secret_lookups, own)


def report(
    cipher: Cipher, api: Api, options: Options, strategy: str, secret_lookups: bool, own: Report
) -> Report:
    """The keys of every target, around the target's `own`."""
    return {
        "format": _FORMAT,
        "cipher": cipher.name,
        "block_bits": cipher.block.width,
        "key_bits": cipher.key.width,
        "sboxes": {name: to_hex(table) for name, table in cipher.sboxes.items()},
        "name": api.name,
        "target": options.target,
        "strategy": strategy,
        "secret_lookups": secret_lookups,
        "key_built_in": options.key is not None,
        "context": api.context_bytes or 0,
        **own,
        "vectors": [
            {part: value.hex() for part, value in vector._asdict().items()}
            for vector in vectors(cipher, _VECTORS)
        ],
    }


def _symbols(assembly: Assembly) -> dict[str, int]:
    """The bytes of each routine and table by itself, which sets a kernel apart from its wrappers."""
    routines = {routine.name: sum(map(size, routine.blocks)) for routine in assembly.routines}
    return routines | {name: sum(map(len, rows)) for name, rows in assembly.program.tables.items()}


def render_report(report: Report) -> str:
    return json.dumps(report, indent=2) + "\n"
