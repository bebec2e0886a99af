"""Ways to compute a cipher on words. Each is a folder that makes plans and writes their word programs."""
