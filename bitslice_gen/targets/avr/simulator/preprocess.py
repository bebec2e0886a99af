"""The part of the C preprocessor that a generated .S file uses: comments and conditions on the part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bitslice_gen.targets.avr.parts import Part

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE = re.compile(r"#\s*(\w*)\s*(.*)")
_MACRO = re.compile(r"defined\s*\(\s*(\w+)\s*\)|(?:defined\s+)?([A-Za-z_]\w*)")
_COMPARISON = re.compile(r"\b([A-Z_]+)(?: - ([A-Z_]+))? ([<>]) (0x[0-9a-f]+|[1-9][0-9]*)\b")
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
    """The macros that a file may test, and whether avr-gcc and <avr/io.h> define them for the part."""
    return {
        **dict.fromkeys(_addresses(part), True),
        **dict.fromkeys(("__AVR__", "__AVR_ARCH__", "__AVR_DEVICE_NAME__"), True),
        **dict.fromkeys(("__clang__", "__AVR_XMEGA__", "CPU_SREG", "BSGEN_TEXT_START"), False),
        "__AVR_SP8__": part.ram_end <= 0x100,
        "__AVR_HAVE_SPH__": part.ram_end > 0x100,
        "__AVR_HAVE_ELPM__": part.flash > 0x10000,
        "__AVR_HAVE_MOVW__": True,
        "__AVR_HAVE_LPMX__": True,
        "__AVR_HAVE_MUL__": part.has_mul,
        "__AVR_HAVE_JMP_CALL__": part.has_call,
        "__AVR_2_BYTE_PC__": part.return_bytes == 2,
        "__AVR_3_BYTE_PC__": part.return_bytes == 3,
    }


def _addresses(part: Part) -> dict[str, int]:
    return {"RAMSTART": part.ram_start, "RAMEND": part.ram_end - 1, "FLASHEND": part.flash - 1}


def statements(source: str, part: Part) -> Iterator[tuple[int, str]]:
    """The lines that reach the assembler, with their numbers and without comments."""
    nest: list[_Conditional] = []
    lines = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source).split("\n")
    for number, line in enumerate(lines, 1):
        line = line.strip()
        try:
            if line.endswith("\\"):
                raise SourceError("a backslash joins the next line to this one")
            if directive := _DIRECTIVE.match(line):
                _obey(directive[1], directive[2], nest, part)
            elif (not nest or nest[-1].active) and (text := line.partition(";")[0].rstrip()):
                yield number, text
        except SourceError as error:
            raise error.at(number) from None
    if nest:
        raise SourceError("an #if has no #endif").at(len(lines))


def _obey(directive: str, argument: str, nest: list[_Conditional], part: Part) -> None:
    active = not nest or nest[-1].active
    match directive:
        case "if" | "ifdef" | "ifndef":
            taken = active and _holds(argument, part) != (directive == "ifndef")
            nest.append(_Conditional(active=taken, settled=taken or not active))
        case "elif" | "else" if nest:
            inner = nest[-1]
            inner.active = not inner.settled and (directive == "else" or _holds(argument, part))
            inner.settled |= inner.active
        case "endif" if nest:
            nest.pop()
        case "include" if argument == "<avr/io.h>":
            pass
        case "error":
            if active:
                raise SourceError(f"#error {argument}")
        case _:
            raise SourceError(f"unexpected #{directive}")


def _holds(condition: str, part: Part) -> bool:
    """Evaluates a condition by rewriting its comparisons, its macros and then its parentheses to 0 or 1."""
    defined, addresses = macros(part), _addresses(part)

    def comparison(match: re.Match[str]) -> str:
        left, less, sign, bound = match.groups()
        if not addresses.keys() >= {left, less or left}:
            raise SourceError("only the part's addresses may be compared")
        value = addresses[left] - addresses.get(less, 0)
        return str(int(value < int(bound, 0) if sign == "<" else value > int(bound, 0)))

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

    text, groups = _MACRO.sub(macro, _COMPARISON.sub(comparison, condition)), 1
    while groups:
        text, groups = _PARENTHESES.subn(lambda group: str(int(flat(group[1]))), text)
    return flat(text)
