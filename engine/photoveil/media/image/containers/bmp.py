"""BMP's headers."""

import struct

from PIL import Image

from photoveil.media.image.containers import Parts

_FILE_HEADER, _V4_HEADER, _V5_HEADER = 14, 108, 124


def split(data: bytes) -> Parts:
    length, header = struct.unpack_from("<I8xI", data, 2)
    blocks = [("trailer", data[length:])] if length > _FILE_HEADER + header else []
    if header == _V5_HEADER and data[70:74] == b"DEBM":  # "MBED", little-endian: an embedded profile.
        start, size = struct.unpack_from("<II", data, 126)
        blocks.append(("icc", data[_FILE_HEADER + start :][:size]))
    return Parts(data, blocks, lossless=True)


def with_alpha(image: Image.Image) -> bytes:
    """Pillow writes no channel masks, and without them readers ignore the alpha."""
    pixels = image.convert("RGBA").tobytes("raw", "BGRA", 0, -1)
    start = _FILE_HEADER + _V4_HEADER
    head = struct.pack("<2sI4xIIiiHHII16x", b"BM", start + len(pixels), start, _V4_HEADER, *image.size, 1, 32, 3, 0)
    return head + struct.pack("<4I4s48x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000, b"BGRs") + pixels
