"""How large a photo may be, and how much work a small file may ask for."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from photoveil.errors import PhotoveilError

MAX_BYTES = 200_000_000
MAX_PIXELS = 256_000_000
MAX_FRAMES = 1000
MAX_SIDE = 100_000
MAX_PARTS = 50_000
"""A file's segments, chunks, blocks, boxes or tags. 200 MB in libpng's small chunks are 25,000."""
MAX_SCANS = 100
"""Each is a pass over all of a JPEG's pixels. Encoders write about ten."""
MAX_UNPACKED = 12_000_000
"""The bytes by which metadata may outgrow its file, through compression or by naming the same bytes again."""

POSTED_LONGEST = 1080
"""The longer side to which a site shrinks an upload."""

# Only Python and NumPy raise MemoryError. These are the messages of the native libraries and the system.
_NO_MEMORY = re.compile(
    r"out of memory|can(no|')t allocate memory|failed to allocate|not enough memory|bad.alloc"
    r"|memory allocation error(?!: security limit|: invalid)|can't start new thread|failed to map segment",
    re.IGNORECASE,
)

_CODEC_BYTES = 16  # For each pixel, at most.

Part = TypeVar("Part")


def too_large(limit: str) -> PhotoveilError:
    return PhotoveilError("too_large", f"The image is over the limit of {limit}.")


def too_many_pixels() -> PhotoveilError:
    return too_large(f"{MAX_PIXELS // 10**6} megapixels, counted over all its frames")


def is_lack_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


@contextmanager
def refusing_when_memory_ends() -> Iterator[None]:
    try:
        yield
    except PhotoveilError:
        raise
    except Exception as error:
        if not is_lack_of_memory(error):
            raise
        on_gpu = re.search("CUDA|MPS", str(error))
        advice = "Close other programs, or choose the device cpu." if on_gpu else "Close other programs, and try again."
        raise PhotoveilError("out_of_memory", f"There is not enough memory for this photo. {advice}") from error


def check_room(pixels: int) -> None:
    """Raises MemoryError if a codec cannot have had room for them: libjpeg and libwebp report that as damage."""
    bytes(_CODEC_BYTES * pixels)  # This takes no time: the pages are reserved, and never touched.


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise too_large(f"{MAX_BYTES // 10**6} MB a file")


def check_pixels(total: int, frames: int = 1) -> None:
    if frames > MAX_FRAMES:
        raise too_large(f"{MAX_FRAMES:,} frames")
    if total > MAX_PIXELS:
        raise too_many_pixels()


def check_size(width: int, height: int) -> None:
    check_pixels(width * height)
    if max(width, height) > MAX_SIDE:
        raise too_large(f"{MAX_SIDE:,} pixels a side")


def check_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise too_large(f"{MAX_PARTS:,} segments, chunks or tags in a file")


def counted(parts: Iterable[Part]) -> Iterator[Part]:
    for count, part in enumerate(parts, 1):
        check_parts(count)
        yield part


def check_scans(count: int) -> None:
    if count > MAX_SCANS:
        raise too_large(f"{MAX_SCANS} scans in a JPEG")


def check_unpacked(growth: int) -> None:
    if growth > MAX_UNPACKED:
        raise too_large(f"{MAX_UNPACKED // 10**6} MB of unpacked metadata")
