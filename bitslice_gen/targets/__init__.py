"""The processors and languages that bsgen writes for."""
