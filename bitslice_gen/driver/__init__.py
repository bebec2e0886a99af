"""Runs the stages: the options, the one pipeline, exploring, and the reference model."""
