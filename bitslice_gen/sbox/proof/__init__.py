"""Lower bounds by exact synthesis: `size`, `products` and `depth` write formulas, and `bounds` solves them."""
