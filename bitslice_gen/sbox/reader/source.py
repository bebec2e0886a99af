"""Turns a file or standard input into text, whichever encoding it was saved in."""

import codecs
import sys
from contextlib import nullcontext

from bitslice_gen.errors import InputError

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_DOCUMENTS = (b"PK\x03\x04", b"%PDF", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str, limit: int) -> str:
    """The text of the file, or of standard input for `-`. No more than `limit` bytes are ever read."""
    name = source_name(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Give the path of a text file.") from error
    if len(data) > limit:
        raise InputError(
            f"{name} is larger than the limit of {limit >> 10:,} KiB. Give a smaller part of it."
        )
    text = _decode(data)
    if "\0" in text or data.startswith(_DOCUMENTS):
        raise InputError(f"{name} is not a plain text file. Save it as text or CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    # Without a mark, UTF-16 shows in the zero byte that it adds to each ASCII character.
    for high_bytes, encoding in ((data[1::2], "utf-16-le"), (data[::2], "utf-16-be")):
        if high_bytes.count(0) > len(data) // 4:
            return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Digits are the same in every legacy code page, so a wrong choice can only garble a name.
        return data.decode("cp1252", errors="replace")
