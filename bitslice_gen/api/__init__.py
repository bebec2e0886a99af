"""The public functions, which the commands call too. Each option means what the command's flag does."""
