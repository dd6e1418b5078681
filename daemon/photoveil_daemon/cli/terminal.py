"""Text from files and sites, made safe to print."""


def printable(text: object) -> str:
    """A file name may hold escape sequences, which a terminal would obey, and bytes that are not text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def roughly(chance: float) -> str:
    return "under 5%" if chance < 0.05 else "over 95%" if chance > 0.95 else f"about {round(chance * 20) * 5}%"
