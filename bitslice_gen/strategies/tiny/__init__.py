"""The strategy for the smallest code: the state stays in memory, and a few shared loops work on it.

simplify, schedule   rewrite the layers, so that few kinds remain and all rounds are alike
lower, traces        turn them into the steps on bytes of `steps`, with the round keys in between
plan                 lists the ways to do so
write_*              make a subroutine for each kind of step, and loops of calls for each trace
"""
