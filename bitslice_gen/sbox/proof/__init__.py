"""Lower bounds by exact synthesis. `size`, `products` and `depth` write formulas; `bounds` uses them."""
