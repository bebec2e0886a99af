"""The AVR back end: from the word program to instructions on physical registers."""
