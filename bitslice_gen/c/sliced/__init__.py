"""Full bitslicing: a word for each bit of the state, and a block in each lane of the words."""
