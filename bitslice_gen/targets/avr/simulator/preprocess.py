"""The part of the C preprocessor that a generated .S file uses: comments and conditions on the part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bitslice_gen.targets.avr.parts import Part

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE = re.compile(r"#\s*(\w*)\s*(.*)")
_MACRO = re.compile(r"defined\s*\(\s*(\w+)\s*\)|(?:defined\s+)?(\w+)")
_PARENTHESES = re.compile(r"\(([^()]*)\)")


class SourceError(Exception):
    """The text is refused. The message quotes no number from it, since that may be part of a key."""

    line = 0

    def at(self, line: int) -> "SourceError":
        self.line = line
        return self


@dataclass
class _Conditional:
    active: bool
    settled: bool
    """Whether no later branch can be taken."""


def macros(part: Part) -> dict[str, bool]:
    """The macros that a file may test, and whether avr-gcc defines them for the part."""
    return {
        "__AVR__": True,
        "__AVR_HAVE_MOVW__": True,
        "__AVR_HAVE_LPMX__": True,
        "__AVR_HAVE_MUL__": part.has_mul,
        "__AVR_HAVE_JMP_CALL__": part.has_call,
        "__AVR_2_BYTE_PC__": part.return_bytes == 2,
        "__AVR_3_BYTE_PC__": part.return_bytes == 3,
    }


def statements(source: str, part: Part) -> Iterator[tuple[int, str]]:
    """The lines that reach the assembler, with their numbers and without comments."""
    defined = macros(part)
    nest: list[_Conditional] = []
    lines = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source).split("\n")
    for number, line in enumerate(lines, 1):
        line = line.strip()
        try:
            if line.endswith("\\"):
                raise SourceError("a backslash joins the next line to this one")
            if directive := _DIRECTIVE.match(line):
                _obey(directive[1], directive[2], nest, defined)
            elif (not nest or nest[-1].active) and (text := line.partition(";")[0].rstrip()):
                yield number, text
        except SourceError as error:
            raise error.at(number) from None
    if nest:
        raise SourceError("an #if has no #endif").at(len(lines))


def _obey(directive: str, argument: str, nest: list[_Conditional], defined: dict[str, bool]) -> None:
    active = not nest or nest[-1].active
    match directive:
        case "if" | "ifdef" | "ifndef":
            taken = active and _holds(argument, defined) != (directive == "ifndef")
            nest.append(_Conditional(active=taken, settled=taken or not active))
        case "elif" | "else" if nest:
            inner = nest[-1]
            inner.active = not inner.settled and (directive == "else" or _holds(argument, defined))
            inner.settled |= inner.active
        case "endif" if nest:
            nest.pop()
        case "error":
            if active:
                raise SourceError(f"#error {argument}")
        case _:
            raise SourceError(f"unexpected #{directive}")


def _holds(condition: str, defined: dict[str, bool]) -> bool:
    """Evaluates a condition by rewriting first its macros and then its parentheses to 0 or 1."""

    def macro(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name not in defined:
            raise SourceError(f"unknown macro {name}")
        return str(int(defined[name]))

    def literal(text: str) -> bool:
        if not re.fullmatch(r"[!\s]*[01]\s*", text):
            raise SourceError("malformed condition")
        return ("1" in text) != bool(text.count("!") % 2)

    def flat(text: str) -> bool:
        terms = [[literal(factor) for factor in term.split("&&")] for term in text.split("||")]
        return any(map(all, terms))

    text, groups = _MACRO.sub(macro, condition), 1
    while groups:
        text, groups = _PARENTHESES.subn(lambda group: str(int(flat(group[1]))), text)
    return flat(text)
