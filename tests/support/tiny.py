"""The quickest description that has a key schedule, and enough rounds to loop over."""

from bitslice_gen import SBox, cat, cipher, layer

S = SBox("C56B90AD3EF84712")


@layer("Rotate")
def rotate(x):
    return cat(*(row.rotl(i) for i, row in enumerate(x.split(8))))


@cipher(block=32, key=64)
def tiny(x, key):
    for r in range(1, 6):
        x = rotate(cat(*S.columns(*(x ^ key[32:]).split(8))))
        key = key.rotl(24) ^ r
    return x ^ key[32:]
