"""The strategy `tiny`: the state stays in memory, and a few shared loops work on it."""
