"""The AVR target: its instructions, timing and parts, selection, syntax and simulator."""
