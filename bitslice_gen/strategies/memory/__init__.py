"""Full bitslicing: a word holds one bit of as many blocks as it has lanes, and the state is in memory.

`graph` is what the layers become, and there are two ways to cut and order it:

- `sweeps` and `tiles` place every load and store, for few registers. That is the strategy `bulk`.
- `passes` and `pass_order` leave those to a compiler. `host/` makes its sliced kernels of them.
"""
