"""What all stages agree on: the request, the C API with its test cases, and the facts of a machine."""
