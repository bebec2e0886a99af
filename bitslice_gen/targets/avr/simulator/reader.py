"""Reads the text of a .S file into a laid-out program, and refuses all that is not plainly safe."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bitslice_gen.errors import CheckError, LimitError
from bitslice_gen.support.graphs import reached
from bitslice_gen.targets.avr.parts import Part
from bitslice_gen.targets.avr.simulator.isa import BRANCHES, SKIPS, Decoded, instruction_set
from bitslice_gen.targets.avr.simulator.operands import SYMBOL, Indirect, ParsedOperand, byte
from bitslice_gen.targets.avr.simulator.preprocess import SourceError, statements

# Tables start just short of a 256-byte boundary, where a forgotten carry shows.
_ORIGIN = 0xFC
# A hole after each section catches code that runs off its end, or reads past a table.
_GAP = 2

_STATEMENT = re.compile(rf"(?:({SYMBOL}):)?\s*(\S*)\s*(.*)")
_SECTION = re.compile(r'(\.text[\w.]*),"ax",@progbits|(\.progmem[\w.]*),"(?:a",@progbits|aG",@progbits,\w+)')
_UNLOADED_SECTION = re.compile(r'\.(?!text|progmem|data|bss)[\w.-]+,"(?:",@progbits|G",@progbits,\w+)')


@dataclass(frozen=True)
class LaidOut:
    instructions: Mapping[int, Decoded]
    tables: Mapping[int, int]
    """The bytes that `.byte` put in flash. Like the instructions, they are keyed by byte address."""
    entries: Mapping[str, int]
    """The address of each global symbol."""
    flash: int
    flash_reached: Mapping[str, int]
    """For each global symbol, the size of the sections that `--gc-sections` keeps for its sake."""


class _Statement(NamedTuple):
    line: int
    offset: int
    mnemonic: str
    operands: tuple[str, ...]


@dataclass(eq=False)
class _Section:
    holds_code: bool
    loaded: bool = True
    statements: list[_Statement] = field(default_factory=list)
    size: int = 0
    alignment: int = 1
    address: int = 0


def read(source: str, part: Part) -> LaidOut:
    try:
        return _Reader(part).read(statements(source, part))
    except SourceError as error:
        raise CheckError(f"Line {error.line} of the assembly is refused: {error}.") from None


def _round_up(value: int, alignment: int) -> int:
    return value + -value % alignment


class _Reader:
    def __init__(self, part: Part) -> None:
        self.part = part
        self.forms = instruction_set(part)
        self.sections: dict[str, _Section] = {}
        self.current: _Section | None = None
        self.labels: dict[str, tuple[_Section, int]] = {}
        self.globals: set[str] = set()
        self.references: dict[_Section, set[_Section]] = defaultdict(set)
        self.instructions: dict[int, Decoded] = {}
        self.tables: dict[int, int] = {}

    def read(self, lines: Iterable[tuple[int, str]]) -> LaidOut:
        for line, text in lines:
            try:
                self._collect(line, text)
            except SourceError as error:
                raise error.at(line) from None
        self._lay_out()
        for section in self.sections.values():
            self._assemble(section)
        flash = sum(section.size for section in self.sections.values())
        if flash > self.part.flash:
            raise LimitError(
                f"The code takes {flash:,} bytes, and the {self.part.name} has {self.part.flash:,} of flash. "
                "Choose a larger part, or fewer operations."
            )
        exported = {name: place for name, place in self.labels.items() if name in self.globals}
        return LaidOut(
            self.instructions,
            self.tables,
            entries={name: section.address + offset for name, (section, offset) in exported.items()},
            flash=flash,
            flash_reached={
                name: sum(kept.size for kept in reached(section, self.references))
                for name, (section, _) in exported.items()
            },
        )

    # The first pass gives every statement and label an offset in its section.

    def _collect(self, line: int, text: str) -> None:
        match = _STATEMENT.fullmatch(text)
        assert match, "the pattern matches any line"
        label, mnemonic, rest = match.groups()
        if label in self.labels:
            raise SourceError(f"{label} is defined twice")
        if label and self._section.loaded:
            self.labels[label] = self._section, self._section.size
        operands = tuple(map(str.strip, rest.split(","))) if rest else ()
        if mnemonic in self.forms:
            if not self._section.holds_code or self._section.size % 2:
                raise SourceError("an instruction must lie at an even offset in a .text section")
            self._append(line, mnemonic, operands, self.forms[mnemonic].size)
        elif mnemonic == ".byte":
            self._append(line, mnemonic, operands, len(operands))
        elif mnemonic.startswith("."):
            self._direct(mnemonic, operands)
        elif mnemonic.isalpha():
            raise SourceError(f"{mnemonic} is not among the instructions accepted for the {self.part.name}")
        elif mnemonic:
            raise SourceError("malformed statement")

    def _direct(self, directive: str, operands: tuple[str, ...]) -> None:
        match directive, operands:
            case ".section", _ if header := _SECTION.fullmatch(",".join(operands)):
                section = _Section(holds_code=bool(header[1]))
                self.current = self.sections.setdefault(header[1] or header[2], section)
            case ".section", _ if _UNLOADED_SECTION.fullmatch(",".join(operands)):
                # It is there for the linker to check, so it is neither laid out nor counted.
                self.current = _Section(holds_code=True, loaded=False)
            case ".global", (name,):
                self.globals.add(name)
            case ".balign", (text,) if text.isdecimal() and int(text).bit_count() == 1:
                self._section.alignment = max(self._section.alignment, int(text))
                self._section.size = _round_up(self._section.size, int(text))
            case (".type" | ".size", (_, _)) | (".reloc", (_, "R_AVR_NONE", _)):
                pass
            case (".set", (_, _)) | (".word", (_,)) if not self._section.loaded:
                pass
            case _:
                raise SourceError(f"this form of {directive} is not accepted")

    @property
    def _section(self) -> _Section:
        if self.current is None:
            raise SourceError("no .section has been opened")
        return self.current

    def _append(self, line: int, mnemonic: str, operands: tuple[str, ...], size: int) -> None:
        section = self._section
        section.statements.append(_Statement(line, section.size, mnemonic, operands))
        section.size += size

    def _lay_out(self) -> None:
        """Puts tables before code, as the linker does."""
        address = _ORIGIN
        for section in sorted(self.sections.values(), key=lambda section: section.holds_code):
            section.size = _round_up(section.size, section.alignment)
            section.address = _round_up(address, max(section.alignment, 2))
            address = section.address + section.size + _GAP

    # The second pass evaluates the operands.

    def _assemble(self, section: _Section) -> None:
        def resolve(name: str) -> int:
            if name not in self.labels:
                raise SourceError(f"{name} is not defined")
            home, offset = self.labels[name]
            self.references[section].add(home)
            return home.address + offset

        @functools.cache  # Unrolled code repeats itself.
        def parse(mnemonic: str, texts: tuple[str, ...]) -> tuple[ParsedOperand, ...]:
            parsers = self.forms[mnemonic].operands
            if len(texts) != len(parsers):
                raise SourceError(f"expected {len(parsers)} operands")
            return tuple(parser(text, resolve) for parser, text in zip(parsers, texts))

        previous = ""
        for statement in section.statements:
            line, offset, mnemonic, texts = statement
            address = section.address + offset
            try:
                if mnemonic == ".byte":
                    self.tables.update(enumerate((byte(text, resolve) for text in texts), address))
                    continue
                operands = parse(mnemonic, texts)
                _check_defined(mnemonic, operands, previous)
                if mnemonic in BRANCHES or mnemonic in ("rjmp", "rcall"):
                    self._check_reach(section, statement)
            except SourceError as error:
                raise SourceError(f"{mnemonic}: {error}").at(line) from None
            form = self.forms[mnemonic]
            self.instructions[address] = Decoded(mnemonic, operands, form.size, form.cycles, line)
            previous = mnemonic

    def _check_reach(self, section: _Section, jump: _Statement) -> None:
        conditional = jump.mnemonic in BRANCHES
        if not conditional and not self.part.has_call:
            return  # The program counter wraps, so these reach all of 8 KiB.
        home, offset = self.labels[jump.operands[0]]
        if home is not section:
            raise SourceError("the target is in another section, which the linker may put out of reach")
        reach = 128 if conditional else 4096
        if not -reach <= offset - (jump.offset + 2) < reach:
            raise SourceError("the target is out of reach")


def _check_defined(mnemonic: str, operands: tuple[ParsedOperand, ...], previous: str) -> None:
    """Refuses what assembles, but has no result that the manual and simavr agree on."""
    match operands:
        case (Indirect() as pointer, int(register)) | (int(register), Indirect() as pointer):
            if pointer.step and register & ~1 == pointer.register:
                raise SourceError("the result is undefined when the register is part of a pointer that moves")
        case (_, int(constant)) if previous in SKIPS and mnemonic in ("adiw", "sbiw") and constant & 15 >= 12:
            raise SourceError("simavr 1.6 takes this constant's encoding for two words, and skips too far")
