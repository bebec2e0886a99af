"""Plumbing that knows no cipher and no machine: files, text, templates, and linear algebra over GF(2)."""
