"""The catalogue's entries, and the functions from which some of their searches start."""
