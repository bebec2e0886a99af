"""PRINCE (Borghoff et al., ASIACRYPT 2012). Nibble 0 is the leftmost, and the key is k0 then k1."""

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("BF32AC916780E5D4")

RC = (
    0x0000000000000000, 0x13198A2E03707344, 0xA4093822299F31D0, 0x082EFA98EC4E6C89,
    0x452821E638D01377, 0xBE5466CF34E90C6C, 0x7EF84F78FD955CB1, 0x85840851F1AC43AA,
    0xC882D32F25323C54, 0x64A51195E0E3610D, 0xD3B5A399CA0C2399, 0xC0AC29B7C97C50DD,
)  # fmt: skip


def m_hat(column: Bits, shift: int) -> Bits:
    """Block (i, j) of this matrix is the identity without its diagonal entry i + j + shift."""
    nibbles = column.split(4)
    rows = ([nibble & (0xF ^ 8 >> (i + j + shift) % 4) for j, nibble in enumerate(nibbles)] for i in range(4))
    return cat(*(a ^ b ^ c ^ d for a, b, c, d in rows))


@layer("MixColumns")
def mix_columns(x: Bits) -> Bits:
    return cat(*map(m_hat, x.split(16), (0, 1, 1, 0)))


@layer("ShiftRows")
def shift_rows(x: Bits) -> Bits:
    nibbles = x.split(4)
    return cat(*(nibbles[5 * i % 16] for i in range(16)))


@cipher(block=64, key=128, title="PRINCE")
def prince(x: Bits, key: Bits) -> Bits:
    k0, k1 = key.split(64)
    x ^= k0 ^ k1 ^ RC[0]
    for rc in RC[1:6]:
        x = shift_rows(mix_columns(S(x))) ^ k1 ^ rc
    x = S.inverse(mix_columns(S(x)))
    for rc in RC[6:11]:
        x = S.inverse(mix_columns(shift_rows.inverse(x ^ k1 ^ rc)))
    return x ^ k1 ^ RC[11] ^ k0.rotr(1) ^ (k0 >> 63)
