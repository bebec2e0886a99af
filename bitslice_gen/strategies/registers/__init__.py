"""The strategies `bitslice` and `table`: the state stays in registers, in a layout for each round."""
