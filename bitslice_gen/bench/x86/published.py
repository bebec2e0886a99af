"""The peer: the library of Benadjila, Guo, Lomné and Peyrin (rb-anssi/lightweight-crypto-lib).

Its time per byte as a multiple of ChaCha20's, built with -march=native on one AMD Zen 3 core, packing
included and key schedule left out. Its vperm code takes two blocks a call.
"""

PEER = {
    "present-80": {"table": 57, "vperm": 33, "bitslice": 6.6},
    "led-128": {"table": 84, "vperm": 55, "bitslice": 10.2},
    "piccolo-80": {"table": 64, "vperm": 32, "bitslice": 6.3},
}

USUAL_CIPHERS = (*PEER, "rectangle-128", "prince")
