"""The strategy for machines that a C compiler serves: kernels on limbs, nibbles and slices, in one file."""
