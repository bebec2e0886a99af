"""KATAN64 (De Cannière et al., CHES 2009). L2 is the low 39 bits of the block, and L1 the rest."""

from bitslice_gen import Bits, cat, cipher, constant

STEPS = 3 * 254
TOGETHER = 8
"""Steps that run side by side. No tap lies below bit 9, so none of them reads what another has made."""

IR = [1, 1, 1, 1, 1, 1, 1, 0]
while len(IR) < 254:
    IR.append(IR[-8] ^ IR[-7] ^ IR[-5] ^ IR[-3])


def taps(register: Bits, count: int, *positions: int) -> list[Bits]:
    """What each tap sees in the next `count` steps, the first of them leftmost."""
    return [register[: position + 1][-count:] for position in positions]


@cipher(block=64, key=80, title="KATAN64")
def katan64(x: Bits, key: Bits) -> Bits:
    l1, l2, dropped = x[39:], x[:39], 0
    for first in range(0, STEPS, TOGETHER):
        rounds = [step // 3 for step in range(first, min(first + TOGETHER, STEPS))]
        if 2 * rounds[0] >= dropped + 8:  # The key register moves on, eight bits at a time.
            key, dropped = cat(key[:8] ^ key[19:27] ^ key[30:38] ^ key[67:75], key[8:]), dropped + 8
        ka, kb = (cat(*(key[2 * r + i - dropped] for r in rounds)) for i in (0, 1))
        ir = cat(*(constant(IR[r], 1) for r in rounds))

        x1, x2, x3, x4, x5 = taps(l1, len(rounds), 24, 15, 20, 11, 9)
        y1, y2, y3, y4, y5, y6 = taps(l2, len(rounds), 38, 25, 33, 21, 14, 9)
        fa = ka ^ x1 ^ x2 ^ (x3 & x4) ^ (x5 & ir)
        fb = kb ^ y1 ^ y2 ^ (y3 & y4) ^ (y5 & y6)
        l1, l2 = cat(l1[: -len(rounds)], fb), cat(l2[: -len(rounds)], fa)
    return cat(l1, l2)
