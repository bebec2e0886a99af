"""Turns operations back into expressions and statements.

A value that is read once stands where it is read, and one that is never read is dropped:

    a = s[0]; b = a >> 4; c = ~a; d = b ^ a; s[0] = d     const word v0 = s[0]; s[0] = (v0 >> 4) ^ v0;
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

_LONGEST_INLINED = 60
"""In characters, to keep the lines readable."""


class PhraseKind(Enum):
    NAME = auto()
    """Costs nothing to repeat."""
    VALUE = auto()
    GATE = auto()
    """Stays where it is, since its circuit's order needs few registers."""
    RESULTS = auto()
    """A call that fills an array, and does nothing else."""
    EFFECT = auto()


@dataclass(eq=False)
class Phrase:
    """An expression or a statement."""

    kind: PhraseKind
    form: str
    """For `str.format`, on the operands' texts and the phrase's own `name`."""
    operands: Sequence["Phrase"] = ()
    declaration: str = ""
    reads: int = 0

    @property
    def is_needed(self) -> bool:
        return self.reads > 0 or self.kind is PhraseKind.EFFECT


class _Text(str):
    def __format__(self, spec: str) -> str:
        """The spec `p` asks for parentheses, if the text has an operator outside any."""
        depths = (
            self.count("(", 0, at) - self.count(")", 0, at) for at, char in enumerate(self) if char == " "
        )
        return f"({self!s})" if spec and 0 in depths else str(self)


def statements(phrases: Sequence[Phrase]) -> Iterator[str]:
    """It also counts the `reads` of each phrase."""
    for phrase in reversed(phrases):
        if phrase.is_needed:
            for operand in phrase.operands:
                operand.reads += 1
    names = map("v{}".format, count())
    texts: dict[Phrase, _Text] = {}
    waiting: dict[Phrase, None] = {}  # Values whose one reader is still to come.

    def declared(phrase: Phrase) -> str:
        value, texts[phrase] = texts[phrase], _Text(next(names))
        return f"{phrase.declaration}{texts[phrase]} = {value};"

    for phrase in phrases:
        if not phrase.is_needed:
            continue
        name = next(names) if phrase.kind is PhraseKind.RESULTS else ""
        text = texts[phrase] = _Text(
            phrase.form.format(*(texts[each] for each in phrase.operands), name=name)
        )
        for operand in phrase.operands:
            waiting.pop(operand, None)
        match phrase.kind:
            case PhraseKind.VALUE if phrase.reads == 1 and len(text) <= _LONGEST_INLINED:
                waiting[phrase] = None
            case PhraseKind.VALUE | PhraseKind.GATE:
                yield declared(phrase)
            case PhraseKind.RESULTS:
                texts[phrase] = _Text(name)
                yield text
            case PhraseKind.EFFECT:
                # It may change what they load.
                yield from map(declared, waiting)
                waiting.clear()
                yield text


def indented(lines: Sequence[str]) -> Iterator[str]:
    depth = 1
    for statement in lines:
        depth -= statement.startswith("}")
        yield "    " * (depth - statement.endswith(":;")) + statement
        depth += statement.endswith("{")
