"""One API over two builds: the assembly on an AVR that can run it, and the portable C everywhere else."""

from bitslice_gen.driver.pipeline import Code
from bitslice_gen.support.render import render
from bitslice_gen.targets.avr.emit import Compiled, context
from bitslice_gen.targets.c.emit import Emitted


def either_files(build: Code[Compiled], portable: Code[Emitted]) -> dict[str, str]:
    """The headers and the C. The two builds keep their round keys differently, so each has its header."""
    name, shared = build.api.name, context(build.compiled)
    return {
        f"{name}.h": render("either/api.h.j2", **shared),
        f"{name}_avr.h": build.header,
        f"{name}_portable.h": portable.header,
        f"{name}_portable.c": render("either/portable.c.j2", **shared, source=portable.source),
    }
