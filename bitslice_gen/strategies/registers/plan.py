"""A complete plan whose state is in registers: every choice that separates one build from another."""

from dataclasses import dataclass
from functools import cached_property

from bitslice_gen.contract.capi import Operation
from bitslice_gen.sbox.tables import Table
from bitslice_gen.strategies.registers.steps import Step, Transform, core
from bitslice_gen.words.loops import Shape, Site, nest_lines


@dataclass(frozen=True)
class Driver:
    """One exported function: a mode of operation around a kernel."""

    operation: Operation
    usual_blocks: int
    """The blocks in the call whose cycles count."""
    blocks: int
    """The blocks in one pass of the kernel."""
    block_words: int
    key_offset: int | None
    """Where in the context the kernel starts to read. None if the key is built in."""
    compact: bool = False
    """Loops over the bytes of a block, instead of spelling them out."""

    @property
    def passes(self) -> int:
        serial = self.operation is Operation.CBC_ENCRYPT
        return self.usual_blocks if serial else -(-self.usual_blocks // self.blocks)


@dataclass(frozen=True)
class Plan:
    strategy: str
    functions: tuple[tuple[Driver, Shape], ...]
    init: Shape | None
    init_offset: int
    context_bytes: int | None
    outlined: frozenset[Step]
    """The steps that are subroutines."""
    looped: frozenset[Step]
    """The steps that loop over their equal pieces."""

    @cached_property
    def lookup_tables(self) -> set[Table]:
        """Those that a secret indexes."""
        steps = {step for _, shape in self.functions for step in shape.trace.cores}
        return {table for step in steps if isinstance(step, Transform) for table in step.fragment.tables}

    @property
    def secret_lookups(self) -> bool:
        return bool(self.lookup_tables)

    @property
    def kernels(self) -> dict[Shape, list[Driver]]:
        users: dict[Shape, list[Driver]] = {}
        for driver, shape in self.functions:
            users.setdefault(shape, []).append(driver)
        return users

    def __str__(self) -> str:
        lines = [f"strategy: {self.strategy}"]
        for shape, drivers in self.kernels.items():
            names = ", ".join(driver.operation + " (compact)" * driver.compact for driver in drivers)
            lines += [f"{names}: {drivers[0].blocks} per pass", *nest_lines(shape.nest, self._text)]
        if self.init:
            lines += [
                f"init: a context of {self.context_bytes} bytes",
                *nest_lines(self.init.nest, self._text),
            ]
        return "\n".join(lines)

    def _text(self, site: Site[Step]) -> str:
        step = core(site.step)
        marks = [", subroutine"] * (step in self.outlined) + [", looped"] * (step in self.looped)
        size = f": {len(step.fragment.pieces)} circuits" if isinstance(step, Transform) else ""
        return f"{step.title}{size}{''.join(marks)}"
