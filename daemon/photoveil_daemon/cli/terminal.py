"""Text from files and sites, made safe to print."""


def printable(text: object) -> str:
    """A file name may hold escape sequences, which a terminal would obey, and bytes that are not text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
