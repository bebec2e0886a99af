"""LBlock (Wu and Zhang, ACNS 2011). Block and key are big-endian integers."""

from bitslice_gen import Bits, SBox, cat, cipher

TABLES = (
    "E9F0D4AB128376C5", "4BE9FD0A7C562813", "1E7CFD06B593248A", "768B0F3E9ACD5241", "E5F072CD1849BA63",
    "2DBCFE097A631845", "B94E0FAD6C573812", "DAF0E49B218375C6", "87E5FD06BC9A2413", "B5F0729D481CEA36",
)  # fmt: skip
S = [SBox(table, name=f"s{i}") for i, table in enumerate(TABLES)]


def f(x: Bits) -> Bits:
    z = [S[i](x[4 * i : 4 * i + 4]) for i in range(8)]
    return cat(*(z[i] for i in (6, 4, 7, 5, 2, 0, 3, 1)))


@cipher(block=64, key=80, title="LBlock")
def lblock(x: Bits, key: Bits) -> Bits:
    left, right = x.split(32)
    for r in range(1, 33):
        left, right = f(left ^ key[48:]) ^ right.rotl(8), left
        key = key.rotl(29)
        key = cat(S[9](key[76:]), S[8](key[72:76]), key[:72]) ^ (r << 46)
    return cat(right, left)
