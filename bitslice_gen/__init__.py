"""bsgen: a compiler for bitsliced block ciphers."""
