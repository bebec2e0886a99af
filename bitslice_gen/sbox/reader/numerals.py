"""The ways in which languages and papers spell a number."""

import re
from collections.abc import Sequence

# Type suffixes of C, Rust, R and the like. None begins with a hex digit.
_SUFFIX = r"(?:_?[ui](?:8|16|32|64|size)|u?ll?|u[ybs]?|n)?"
_SPELLINGS = [
    (radix, re.compile(pattern, re.IGNORECASE | re.ASCII))
    for radix, pattern in [
        (16, rf"(?:0x|\\x|#x|\$|&h|\d*'h)([\da-f][\da-f_]*?){_SUFFIX}"),
        (16, r'x"([\da-f]+)"|16#([\da-f]+)#|(\d[\da-f]*)h|([\da-f]+)_(?:x|h|16)'),
        (2, rf"(?:0b|#b|\d*'b)([01][01_]*?){_SUFFIX}"),
        (8, r"0o([0-7]+)"),
        (10, rf"(?:\d*'d)?(\d+){_SUFFIX}"),
    ]
]
# Longer bare strings of digits are not entries but whole tables, years and so on.
_BARE = re.compile(r"[0-9a-f]{1,2}|[0-9]{3}|[01]{4,8}", re.IGNORECASE)
_REAL = re.compile(r"\d{1,3}(?:\.\d+(?:e[+-]?\d\d?)?|e[+-]\d\d?)", re.IGNORECASE | re.ASCII)
_LONGEST = 140


def is_numeral(text: str) -> bool:
    return bool(_BARE.fullmatch(text)) or _explicit(text) is not None


def values(numerals: Sequence[str]) -> list[int]:
    """The values of numerals that belong together.

    Bare numerals share one radix: 16 if any has a letter, 2 if all are strings of bits, and otherwise 10.
    """
    bare = [text for text in numerals if _BARE.fullmatch(text)]
    digits = "".join(bare)
    if bare and not digits.isdigit():
        radix = 16
    elif set(digits) <= {"0", "1"} and any(len(text) > 2 for text in bare):
        radix = 2
    else:
        radix = 10
    return [int(text, radix) if (value := _explicit(text)) is None else value for text in numerals]


def numbers(entries: Sequence[str]) -> list[int]:
    """Their values, or nothing if one is misprinted; that is reported when the list is read."""
    return values(entries) if all(map(is_numeral, entries)) else []


def counts(sequence: list[int]) -> bool:
    """Whether these are the inputs in order, or row numbers from 1."""
    return sequence[:1] in ([0], [1]) and sequence == list(range(sequence[0], sequence[0] + len(sequence)))


def hex_digits(numeral: str) -> str | None:
    """The digits of a numeral that is marked as hex, such as 0xC56BULL."""
    radix, digits = _split(numeral) or (None, None)
    return digits if radix == 16 else None


def _explicit(text: str) -> int | None:
    """The value of a numeral whose spelling settles its radix."""
    if _REAL.fullmatch(text):
        return int(float(text)) if float(text).is_integer() else None
    split = _split(text)
    return int(split[1], split[0]) if split else None


def _split(text: str) -> tuple[int, str] | None:
    if text.isdigit() or len(text) > _LONGEST:
        return None
    for radix, pattern in _SPELLINGS:
        if match := pattern.fullmatch(text):
            return radix, match[match.lastindex or 0].replace("_", "")
    return None
