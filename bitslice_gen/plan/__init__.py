"""The third stage: where each bit sits in each round, where round keys live, and what loops."""
