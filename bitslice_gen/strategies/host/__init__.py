"""The strategy for machines with wide words and a C compiler: several kernels, chosen at run time."""
