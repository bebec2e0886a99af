"""What the files of every target have in common: the header and the report."""
