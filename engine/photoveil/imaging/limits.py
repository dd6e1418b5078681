"""How large a photo may be."""

from collections.abc import Iterator
from contextlib import contextmanager

from photoveil.errors import PhotoveilError

MAX_BYTES = 200_000_000
MAX_PIXELS = 256_000_000
MAX_FRAMES = 1000

POSTED_LONGEST = 1080
"""The longer side to which a site shrinks an upload."""


def too_large(limit: str) -> PhotoveilError:
    return PhotoveilError("too_large", f"The image is over the limit of {limit}.")


def too_many_pixels() -> PhotoveilError:
    return too_large(f"{MAX_PIXELS // 10**6} megapixels, counted over all its frames")


def out_of_memory() -> PhotoveilError:
    return PhotoveilError("out_of_memory", "There is not enough memory for this image.")


@contextmanager
def refusing_when_memory_ends() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise out_of_memory() from error


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise too_large(f"{MAX_BYTES // 10**6} MB a file")


def check_pixels(total: int, frames: int = 1) -> None:
    if frames > MAX_FRAMES:
        raise too_large(f"{MAX_FRAMES:,} frames")
    if total > MAX_PIXELS:
        raise too_many_pixels()
