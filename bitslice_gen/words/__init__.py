"""The word program, which strategies write and targets translate. It knows no plan and no instruction set."""
