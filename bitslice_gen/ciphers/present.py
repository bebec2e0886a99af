"""PRESENT (Bogdanov et al., CHES 2007). Block and key are big-endian integers."""

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("C56B90AD3EF84712")


@layer("pLayer")
def p_layer(x: Bits) -> Bits:
    return x.scatter(lambda i: 16 * (i % 4) + i // 4)


def present(x: Bits, key: Bits, substituted: int, counter_at: int) -> Bits:
    for r in range(1, 32):
        x = p_layer(S(x ^ key[-64:]))
        key = key.rotl(61)
        key = cat(S(key[-substituted:]), key[:-substituted]) ^ (r << counter_at)
    return x ^ key[-64:]


@cipher(block=64, key=80, title="PRESENT-80")
def present_80(x: Bits, key: Bits) -> Bits:
    return present(x, key, substituted=4, counter_at=15)


@cipher(block=64, key=128, title="PRESENT-128")
def present_128(x: Bits, key: Bits) -> Bits:
    return present(x, key, substituted=8, counter_at=62)
