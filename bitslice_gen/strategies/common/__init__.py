"""What several strategies use: layouts, S-box kernels, fragments and the context."""
