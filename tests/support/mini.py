"""A description that compiles quickly. Its title holds what is special in C, JSON and assembly."""

from bitslice_gen import SBox, cipher, layer

S = SBox("C56B90AD3EF84712")


@layer('Spin */ "\\ ; 50%_&|')
def spin(x):
    return x.rotl(8)


@cipher(block=64, key=64, title='Mini */ "\\ ??/')
def mini(x, key):
    for r in range(1, 7):
        x = spin(S(x ^ key)) ^ (r * 0x9E3779B1 & 0xFFFFFFFF)
    return x ^ key
