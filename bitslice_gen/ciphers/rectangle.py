"""RECTANGLE (Zhang et al., the revision in ePrint 2014/084). Row 0 is leftmost, and the S-box's bit 0."""

from collections.abc import Callable

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("65CA1E79B03D8F42")


@layer("ShiftRow")
def shift_row(x: Bits) -> Bits:
    return cat(*(row.rotl(count) for row, count in zip(x.split(16), (0, 1, 12, 13))))


def rectangle(x: Bits, rows: list[Bits], feistel: Callable[..., list[Bits]]) -> Bits:
    columns = len(rows[0]) // 4  # of the key, which go through the S-box
    rc = 1
    for _ in range(25):
        x ^= cat(*(row[:16] for row in rows[:4]))
        x = shift_row(cat(*S.columns(*x.split(16))))
        low = S.columns(*(row[:columns] for row in rows[:4]))
        rows = feistel(*(cat(row[columns:], new) for row, new in zip(rows, low)), *rows[4:])
        rows[0] ^= rc
        rc = (rc << 1 & 0x1F) | (rc >> 4 ^ rc >> 2) & 1
    return x ^ cat(*(row[:16] for row in rows[:4]))


@cipher(block=64, key=80, title="RECTANGLE-80")
def rectangle_80(x: Bits, key: Bits) -> Bits:
    return rectangle(x, key.split(16), lambda a, b, c, d, e: [a.rotl(8) ^ b, c, d, d.rotl(12) ^ e, a])


@cipher(block=64, key=128, title="RECTANGLE-128")
def rectangle_128(x: Bits, key: Bits) -> Bits:
    return rectangle(x, key.split(32), lambda a, b, c, d: [a.rotl(8) ^ b, c, c.rotl(16) ^ d, a])
