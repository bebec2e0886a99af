"""Searches many S-boxes and ranks them.

`candidates` reads the list, `run` hands each table to one of the `pools` unless the `checkpoint` has it,
`ranking` orders the results, and `report` prints them.
"""
