"""The choice among plans, by what they cost on the part."""
