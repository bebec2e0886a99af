"""Piccolo (Shibutani et al., CHES 2011). Block and key are 16-bit words, numbered from the left."""

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("E4B238091A7F6C5D")


@layer("Diffusion matrix")
def diffuse(x: Bits) -> Bits:
    """The circulant matrix (2, 3, 1, 1), modulo x^4 + x + 1."""
    a = x.split(4)
    twice = [nibble.rotl(1) ^ (nibble >> 3 << 1) for nibble in a]
    return cat(*(twice[i] ^ twice[i - 3] ^ a[i - 3] ^ a[i - 2] ^ a[i - 1] for i in range(4)))


@layer("Round permutation")
def permute(x: Bits) -> Bits:
    return cat(*(x.split(8)[i] for i in (2, 7, 4, 1, 6, 3, 0, 5)))


def piccolo(x: Bits, round_keys: list[Bits], first: Bits, last: Bits, seed: int) -> Bits:
    def whiten(x: Bits, key: Bits) -> Bits:
        x0, x1, x2, x3 = x.split(16)
        a, b, c, d = key.split(8)
        return cat(x0 ^ cat(a, d), x1, x2 ^ cat(c, b), x3)

    x = whiten(x, first)
    for c, key in enumerate(round_keys, 1):
        k0, k1 = (key ^ seed ^ (c << 27 | c << 17 | c << 10 | c)).split(16)
        x0, x1, x2, x3 = (permute(x) if c > 1 else x).split(16)
        x = cat(x0, x1 ^ S(diffuse(S(x0))) ^ k0, x2, x3 ^ S(diffuse(S(x2))) ^ k1)
    return whiten(x, last)


@cipher(block=64, key=80, title="Piccolo-80")
def piccolo_80(x: Bits, key: Bits) -> Bits:
    k = key.split(16)
    pairs = [cat(k[a], k[b]) for a, b in ((2, 3), (0, 1), (2, 3), (4, 4), (0, 1))]
    return piccolo(x, pairs * 5, cat(k[0], k[1]), cat(k[4], k[3]), 0x0F1E2D3C)


@cipher(block=64, key=128, title="Piccolo-128")
def piccolo_128(x: Bits, key: Bits) -> Bits:
    k = key.split(16)
    first, last, pairs = cat(k[0], k[1]), cat(k[4], k[7]), []
    for i in range(2, 64, 2):
        if i % 8 == 0:
            k = [k[j] for j in (2, 1, 6, 7, 0, 3, 4, 5)]
        pairs.append(cat(k[i % 8], k[i % 8 + 1]))
    return piccolo(x, pairs, first, last, 0x6547A98B)
