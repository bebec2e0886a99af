"""Splits text into the few kinds of token that give a table its shape, leaving out comments and markup."""

import ast
import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import groupby

from bitslice_gen.sbox.reader.numerals import hex_digits, is_numeral
from bitslice_gen.sbox.tables import SIZES

# The smallest table, less one entry: a damaged table must be seen, or a sound one beside it would be taken.
FEWEST = SIZES[0] - 1


class TokenKind(StrEnum):
    """One letter each, so that a shape can be found by a regular expression over `spell(tokens)`."""

    ENTRY = "n"
    DIGITS = "d"  # A whole table in one string.
    WORD = "w"
    OPEN = "o"
    CLOSE = "c"
    MAPS_TO = "m"
    SEMICOLON = "s"
    NEWLINE = "l"


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    text: str
    line: int
    """Orders the tables of a text. Markup shifts it, so it is not one to show."""


_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_INTEGER_TYPE = r"(?:unsigned )?(?:\w{1,5}(?:\.|::))?(?:u?int|byte|char|u)\d*(?:_t)?"

# What is said around a table, and what takes its place. The order matters.
_NOISE = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        # Comments. A `#` may also begin a macro, a vector or a numeral.
        (r"(?s)/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|\(\*\s.*?(?:\*\)|\Z)", " "),
        (r"//.*|(?<!\S)(?:%|!|-- |#(?!define|[(\[]|[xb][\da-f]+\b)).*", ""),
        # Assembly, where `db` is no hex number and a semicolon begins a comment.
        (r"(?m)^[ \t]*+(\w+:)?[ \t]*(?:\.?db|\.byte)[ \t]([^;\n]*).*", r"\1\nbytes \2"),
        # HTML.
        (r"</tr>|<br ?/?>", "\n"),
        (r"</?[a-z][a-z\d]*(?: [^<>\n]*)?>", " "),
        # LaTeX: layout commands go with their arguments, and other commands leave theirs.
        (rf"\\(?:begin|end|multicolumn|multirow|cline|cmidrule)(?:{_BRACES}|\[\w*\])+", " "),
        (r"\\(?:to|mapsto|rightarrow)\b", "->"),
        (r"\\\\(?:\[\w+\])?", "\n"),
        (r"\\(?!x[\da-f]{2})[a-z]+", ""),
        (r"\$([^$\n]*)\$(?![\da-f])", r"\1"),
        (r"\{ ?([\w-]+) ?\}", r"\1"),
        (r"\n[ \t]*&(?!h)|&[ \t]*\n", " "),
        # Casts, and the mark of a byte string.
        (r"""\bb(?=["']\\x)""", " "),
        (rf"\({_INTEGER_TYPE}\)| as {_INTEGER_TYPE}|\.to\w+\(\)", " "),
        (rf"\b{_INTEGER_TYPE}\((\w+)\)", r"\1"),
    ]
]
# Strings as Python and C write them, side by side.
_ESCAPE = r"""\\(?:x[\da-fA-F]{2}|[0-3]?[0-7]{1,2}|[abfnrtv\\'"])"""
_STRINGS = re.compile(rf"""(?:(?:\bb)?(?<!\\)(['"])(?:{_ESCAPE}|(?!\1)[ -\[\]-~])*+\1\s*)+""")
# Dashes separate digits only where there are too many for a date or a range.
_DASHED = re.compile(r"(?<![\w-])[\da-f]++(?:-[\da-f]++){3,}(?![\w-])", re.IGNORECASE)

_TOKEN = re.compile(
    r"""
      (?P<NEWLINE>\n) | (?P<OPEN>[(\[{]) | (?P<CLOSE>[)\]}]) | (?P<SEMICOLON>;)
    | (?P<MAPS_TO>=>|-+>|<-|<=|:=|[:=\u2192\u21a6])
    | (?P<WORD>\d*'[hdb][\da-f_]+\b(?!') | \bx"[\da-f]+" | &h[\da-f]+\b | \\x[\da-f]{2}
             | (?:[\w$\#.+~^]|-(?!-*>))+ (?:[(\[][a-z][)\]])?)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def tokenize(text: str) -> list[Token]:
    """Any character that belongs to no token separates tokens."""
    return _keep_misprints(list(_join_digits(_scan(_plain(text)))))


def spell(tokens: list[Token]) -> str:
    return "".join(token.kind for token in tokens)


def _plain(text: str) -> str:
    text = html.unescape(_STRINGS.sub(_spell_out, text))
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    # Among many bytes in bare hex, `db` is one of them and no directive.
    if len(set(re.findall(r"\b[a-f][\da-f]\b", text.lower()))) > 16:
        text = re.sub(r"(?i)(?<![\w.])db\b", ",db", text)
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return _DASHED.sub(lambda match: match[0].replace("-", " "), text)


def _spell_out(strings: re.Match[str]) -> str:
    """A string of bytes as a list. Python prints some bytes as letters, and others as `\\t` and the like."""
    text = strings[0].rstrip()
    if not re.search(r"\\x|(\\\d+){4}", text) or re.search(r"(\\x..[ ,]+){4}", text):
        return strings[0]
    try:
        data = ast.literal_eval(f"({text})")
    except SyntaxError:
        return strings[0]
    entries = data if isinstance(data, bytes) else map(ord, data)
    return f" {' '.join(map(hex, entries))}{strings[0][len(text) :]} "


def _scan(text: str) -> Iterator[Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        kind, word = TokenKind[str(match.lastgroup)], match[0].rstrip(".")
        if kind is not TokenKind.WORD:
            yield Token(kind, word, line)
        elif any(map(str.isalnum, word)):
            yield Token(TokenKind.ENTRY if is_numeral(word) else TokenKind.WORD, word, line)
        line += word == "\n"


def _join_digits(tokens: Iterator[Token]) -> Iterator[Token]:
    """Finds the tables that are written as one string of digits, or as equal groups of them."""
    for width, run in groupby(tokens, _group_width):
        group = list(run)
        if width and any(token.kind is TokenKind.WORD for token in group):
            group = [Token(TokenKind.WORD, " ".join(token.text for token in group), group[0].line)]
        for token in group:
            yield replace(token, kind=TokenKind.DIGITS) if _is_digit_string(token) else token


def _group_width(token: Token) -> int:
    is_group = 4 <= len(token.text) <= 8 and token.text.isalnum() and _strangers(token.text) <= 1
    return len(token.text) if is_group and not hex_digits(token.text) else 0


def _is_digit_string(token: Token) -> bool:
    if packed := hex_digits(token.text):
        return len(packed) >= 16
    digits = re.sub("[ _]", "", token.text)
    if token.kind is TokenKind.ENTRY:
        return False
    # A misprint or two must not hide the table, or the message could not point at them.
    misprints = min(len(digits) // 8, 2) if any(map(str.isdigit, digits)) else 0
    return len(digits) >= 7 and digits.isalnum() and _strangers(digits) <= misprints


def _strangers(text: str) -> int:
    return len(re.findall("[^0-9a-fA-F]", text))


def _keep_misprints(tokens: list[Token]) -> list[Token]:
    """A word amid entries is a misprinted entry, and no label, if it makes up a table's number of them."""
    for run in re.finditer(r"n(?:[ls]*+n|w(?=[ls]*+n))*", spell(tokens)):
        words = run[0].count("w")
        if 0 < words <= 2 and words + run[0].count("n") in SIZES:
            for at in range(*run.span()):
                if tokens[at].kind is TokenKind.WORD:
                    tokens[at] = replace(tokens[at], kind=TokenKind.ENTRY)
    return tokens
