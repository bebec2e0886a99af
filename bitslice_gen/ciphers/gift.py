"""GIFT-64 (Banik et al., CHES 2017). Block and key are big-endian integers."""

from bitslice_gen import Bits, SBox, cat, cipher, constant, layer

S = SBox("1A4C6F392DB7508E")


@layer("PermBits")
def perm_bits(x: Bits) -> Bits:
    return x.scatter(lambda i: 4 * (i // 16) + 16 * ((3 * (i % 16 // 4) + i % 4) % 4) + i % 4)


def round_key(u: Bits, v: Bits) -> Bits:
    """Nibble i takes bit i of v as its bit 0, and bit i of u as its bit 1."""
    return cat(constant(0, 32), u, v).scatter(lambda i: 4 * (i % 16) + i // 16)


@cipher(block=64, key=128, title="GIFT-64")
def gift_64(x: Bits, key: Bits) -> Bits:
    rc = 0
    for _ in range(28):
        u, v = key[:32].split(16)
        rc = (rc << 1 & 0x3F) | (1 ^ rc >> 5 ^ rc >> 4) & 1
        x = perm_bits(S(x)) ^ round_key(u, v)
        x ^= 1 << 63 | sum((rc >> i & 1) << 4 * i + 3 for i in range(6))
        key = cat(u.rotr(2), v.rotr(12), key[32:])
    return x
