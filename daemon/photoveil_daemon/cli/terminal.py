"""Text from files and sites, made safe to print."""

import math


def printable(text: object) -> str:
    """A file name may hold escape sequences, which a terminal would obey, and bytes that are not text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def roughly(chance: float) -> str:
    """Rounded up to a step of 5%, so that it is never understated."""
    percent = 5 * math.ceil(round(chance * 20, 6))
    return "about 5% or less" if percent <= 5 else "over 95%" if percent > 95 else f"about {percent}%"
