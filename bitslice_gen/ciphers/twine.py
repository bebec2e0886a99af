"""TWINE (Suzaki et al., SAC 2012). Nibbles of the block and the key are numbered from the left."""

from bitslice_gen import Bits, SBox, cat, cipher, layer

S = SBox("C0FA2B9583D71E64")

PI = (5, 0, 1, 4, 7, 12, 3, 8, 13, 6, 9, 2, 15, 10, 11, 14)


@layer("Block shuffle")
def shuffle(x: Bits) -> Bits:
    return cat(*(x.split(4)[PI.index(i)] for i in range(16)))


def twine(x: Bits, key: Bits, taken: tuple[int, ...], substituted: dict[int, int]) -> Bits:
    """Each round key is the `taken` nibbles. Then nibble i of the key gets S of nibble `substituted[i]`."""
    con = 1
    for r in range(36):
        wk, nibbles = key.split(4), (shuffle(x) if r else x).split(4)
        left = cat(*nibbles[::2])
        right = cat(*nibbles[1::2]) ^ S(left ^ cat(*(wk[i] for i in taken)))
        x = cat(*(nibble for pair in zip(left.split(4), right.split(4)) for nibble in pair))

        for target, source in substituted.items():
            wk[target] ^= S(wk[source])
        wk[7] ^= con >> 3
        wk[19] ^= con & 7
        key = cat(*wk[4:], *wk[1:4], wk[0])
        con = con << 1 ^ (0x43 if con >> 5 else 0)
    return x


@cipher(block=64, key=80, title="TWINE-80")
def twine_80(x: Bits, key: Bits) -> Bits:
    return twine(x, key, (1, 3, 4, 6, 13, 14, 15, 16), {1: 0, 4: 16})


@cipher(block=64, key=128, title="TWINE-128")
def twine_128(x: Bits, key: Bits) -> Bits:
    return twine(x, key, (2, 3, 12, 15, 17, 18, 28, 31), {1: 0, 4: 16, 23: 30})
