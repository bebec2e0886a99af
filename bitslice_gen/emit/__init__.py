"""The last stage: the files, through Jinja templates. Instructions reach them as data."""
