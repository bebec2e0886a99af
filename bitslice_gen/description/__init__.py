"""The first stage: a cipher as its specification gives it, traced into a graph. It knows no machine."""
