"""Cipher layers, with the cycles that the synthesiser reaches for each and for its inverse."""

from bitslice_gen.linear import WordMap
from tests.support import linear_maps as maps

TWO_BLOCKS = "block0 col0 col1 row0 row1"
NATURAL = "z0 z1 col0 col1 block0"
SLICED = "block0 col0 col1 z0 z1"


def prince_round(plane: int, layout: str) -> WordMap:
    return maps.compose(maps.shift_rows(layout), maps.prince_mix(plane, layout))


LAYERS = {
    **{f"prince mix {plane}": (maps.prince_mix(plane, TWO_BLOCKS), 16, 16) for plane in range(4)},
    "shift rows": (maps.shift_rows(TWO_BLOCKS), 10, 10),
    "prince mix, one block": (maps.prince_mix(0, "col0 col1 row1 row0"), 13, 13),
    "shift rows, one block": (maps.shift_rows("col0 col1 row1 row0"), 20, 20),
    **{f"prince round {plane}": (prince_round(plane, "row0 col0 col1 row1"), 27, 26) for plane in range(2)},
    "led mix": (maps.led_mix("block0 col0 col1 z0 z1 row0 row1"), 50, 50),
    "led mix, one block": (maps.led_mix("col0 col1 row1 z0 z1 row0"), 98, 98),
    "16 bits by 1": (maps.rotation(16, 1), 3, 4),
    "16 bits by 12": (maps.rotation(16, 12), 7, 7),
    "16 bits by 13": (maps.rotation(16, 13), 9, 9),
    "16 bits by 8": (maps.rotation(16, 8), 0, 0),
    "nibbles by 1": (maps.rotation(8, 1, group=4), 5, 5),
    "nibbles by 2": (maps.rotation(8, 2, group=4), 8, 8),
    "80 bits by 61": (maps.rotation(80, 61), 34, 33),
    "128 bits by 61": (maps.rotation(128, 61), 52, 51),
    "prince k0'": (maps.prince_whitening_key(), 14, 13),
    "one exchange": (maps.repacking("a0 a1 a2 b0", "a0 b0 a2 a1"), 9, 9),
    "pack 4 words": (maps.repacking(NATURAL, SLICED), 46, 46),
    "transpose 8 words": (maps.repacking("a0 a1 a2 b0 b1 b2", "b0 b1 b2 a0 a1 a2"), 92, 92),
}
