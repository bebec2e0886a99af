"""The fourth stage: a plan as a program on virtual words, with its loops, pointers and modes."""
