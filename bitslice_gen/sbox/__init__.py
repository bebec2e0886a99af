"""S-boxes: reading their tables, and searching and storing their circuits."""
