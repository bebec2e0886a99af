"""The back end for the targets `c` and `x86`: from word programs to one validated C file."""
