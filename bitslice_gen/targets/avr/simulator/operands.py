"""The syntax of operands: registers, pointers and the assembler's expressions."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass

from bitslice_gen.targets.avr.simulator.preprocess import SourceError

SYMBOL = r"[A-Za-z_.][\w.]*"

_TOKEN = re.compile(rf"{SYMBOL}|\w+|\S")
_REGISTERS = {f"r{number}": number for number in range(32)}
_POINTERS = {"X": 26, "Y": 28, "Z": 30}

Resolver = Callable[[str], int]
"""Gives a symbol's address."""


@dataclass(frozen=True)
class Indirect:
    register: int
    """The low one of the pair."""
    step: int = 0
    """+1 for a post-increment, -1 for a pre-decrement."""
    displacement: int = 0


ParsedOperand = int | Indirect
Parser = Callable[[str, Resolver], ParsedOperand]


def register(allowed: Container[int], description: str) -> Parser:
    def parse(text: str, _resolve: Resolver) -> int:
        if text not in _REGISTERS or _REGISTERS[text] not in allowed:
            raise SourceError(f"expected {description}")
        return _REGISTERS[text]

    return parse


def number(allowed: Container[int], description: str) -> Callable[[str, Resolver], int]:
    def parse(text: str, resolve: Resolver) -> int:
        value = evaluate(text, resolve)
        if value not in allowed:
            raise SourceError(f"expected {description}")
        return value

    return parse


def byte(text: str, resolve: Resolver) -> int:
    return number(range(-255, 256), "a value of 8 bits")(text, resolve) & 0xFF


def label(text: str, resolve: Resolver) -> int:
    if not re.fullmatch(SYMBOL, text):
        raise SourceError("expected a label")
    return resolve(text)


def pointer(*forms: str) -> Parser:
    def parse(text: str, _resolve: Resolver) -> Indirect:
        if text not in forms:
            raise SourceError(f"expected one of {', '.join(forms)}")
        return Indirect(_POINTERS[text.strip("+-")], step=text.count("+") - text.count("-"))

    return parse


def displaced(text: str, resolve: Resolver) -> Indirect:
    name, plus, offset = text.partition("+")
    if name.strip() not in ("Y", "Z") or not plus:
        raise SourceError("expected Y or Z plus a displacement")
    displacement = number(range(64), "a displacement of 0 to 63")(offset, resolve)
    return Indirect(_POINTERS[name.strip()], displacement=displacement)


def evaluate(text: str, resolve: Resolver) -> int:
    """The value of a sum of numbers, symbols, `lo8()` and `hi8()`."""
    tokens = ["", *reversed(_TOKEN.findall(text))]

    def total(closer: str) -> int:
        value = term()
        while tokens[-1] in ("+", "-"):
            value += term()
        if tokens.pop() != closer:
            raise SourceError("malformed expression")
        return value

    def term() -> int:
        match token := tokens.pop():
            case "+":
                return term()
            case "-":
                return -term()
            case "(":
                return total(")")
            case "lo8" | "hi8" if tokens[-1] == "(":
                return term() >> (8 if token == "hi8" else 0) & 0xFF
        if re.fullmatch(SYMBOL, token):
            return resolve(token)
        # To the assembler a leading zero means octal, which is never what was meant.
        if re.fullmatch(r"0|[1-9][0-9]*|0x[0-9a-fA-F]+|0b[01]+", token):
            return int(token, 0)
        raise SourceError("malformed expression")

    return total("")
