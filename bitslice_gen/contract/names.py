"""The names that a build cannot have, since NAME.h would hide a header that compilers and libraries need."""

import re

_ISO_C = (
    "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg "
    "stdatomic stdbit stdbool stdckdint stddef stdfix stdint stdio stdlib stdnoreturn string tgmath threads "
    "time uchar wchar wctype"
)
# What those include in turn, or nearly every program does, on the usual hosts and boards.
_PLATFORMS = (
    "alloca arduino cpuid endian fcntl features malloc memory mm_malloc newlib pthread sched strings unistd"
)
_INTRINSICS = r"\w*intrin"
_SYSTEM_HEADER = re.compile("|".join([*_ISO_C.split(), *_PLATFORMS.split(), _INTRINSICS]), re.IGNORECASE)


def hides_a_system_header(name: str) -> bool:
    """In any case of letters, since the file systems of Windows and macOS ignore it."""
    return bool(_SYSTEM_HEADER.fullmatch(name))
