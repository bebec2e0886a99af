"""Turns a file or standard input into text, whichever encoding it was saved in."""

import json
import sys
from contextlib import nullcontext

from bitslice_gen.errors import InputError

_DOCUMENTS = (b"PK\x03\x04", b"%PDF", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str, limit: int) -> str:
    """The text of the file, or of standard input for `-`. No more than `limit` bytes are ever read."""
    from bs4.dammit import UnicodeDammit  # It takes 0.1 s, and most commands read no file.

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
    # Statistical detectors misread short files of digits. Latin-1 takes the bytes that Windows-1252 lacks.
    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    text = (UnicodeDammit(data, user_encodings=encodings).unicode_markup or "") if data else ""
    if "\0" in text or data.startswith(_DOCUMENTS):
        raise InputError(f"{name} is not a plain text file. Save it as text or CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
