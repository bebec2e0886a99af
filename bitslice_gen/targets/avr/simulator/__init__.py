"""Runs the text of a .S file, in an interpreter and in simavr. It shares only the parts with the compiler."""
