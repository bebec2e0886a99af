"""Keeps a name that comes from a user plain text, for a terminal and for a spreadsheet."""


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def csv_text(text: str) -> str:
    """A spreadsheet would run a cell such as =A1 as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + printable(text) if is_formula else printable(text)
