"""From instructions on virtual registers to linked code, for any register machine.

A target describes its machine as a `Processor`, selects instructions, and calls `assemble.assemble_routines`.
"""
