"""LED (Guo et al., the revision in ePrint 2012/600). Nibbles fill the state row by row from the left."""

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("C56B90AD3EF84712")


def double(row: Bits) -> Bits:
    """Multiplies each nibble by x, modulo x^4 + x + 1."""
    return cat(*(nibble.rotl(1) ^ (nibble >> 3 << 1) for nibble in row.split(4)))


@layer("ShiftRows")
def shift_rows(x: Bits) -> Bits:
    return cat(*(row.rotl(4 * i) for i, row in enumerate(x.split(16))))


@layer("MixColumnsSerial")
def mix_columns_serial(x: Bits) -> Bits:
    a, b, c, d = x.split(16)
    for _ in range(4):
        a, b, c, d = b, c, d, double(double(a)) ^ b ^ double(c) ^ double(d)
    return cat(a, b, c, d)


def round_constant(rc: int, key_bits: int) -> int:
    """Column 0 holds the row's number and the key size, and column 1 the halves of rc."""
    sizes = [key_bits >> 4] * 2 + [key_bits & 15] * 2
    halves = [rc >> 3, rc & 7] * 2
    return sum(((row ^ sizes[row]) << 12 | halves[row] << 8) << 16 * (3 - row) for row in range(4))


def led(x: Bits, key: Bits, steps: int) -> Bits:
    rc = 0
    for _ in range(steps):
        x ^= key[-64:]
        key = key.rotl(64)
        for _ in range(4):
            rc = (rc << 1 & 0x3F) | (1 ^ rc >> 5 ^ rc >> 4) & 1
            x = mix_columns_serial(shift_rows(S(x ^ round_constant(rc, len(key)))))
    return x ^ key[-64:]


@cipher(block=64, key=64, title="LED-64")
def led_64(x: Bits, key: Bits) -> Bits:
    return led(x, key, steps=8)


@cipher(block=64, key=80, title="LED-80")
def led_80(x: Bits, key: Bits) -> Bits:
    return led(x, key, steps=12)


@cipher(block=64, key=128, title="LED-128")
def led_128(x: Bits, key: Bits) -> Bits:
    return led(x, key, steps=12)
