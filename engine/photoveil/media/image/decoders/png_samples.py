"""A still PNG's transparency at the file's own depth, where Pillow's eight bits are not enough."""

import io
import struct
import zlib

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from photoveil.media.image.containers import png

_UP_FILTER = 2


def _decoded(picture: bytes, rawmode: str | None = None) -> np.ndarray:
    image = PngImageFile(io.BytesIO(picture))
    if rawmode:
        image.tile = [image.tile[0]._replace(args=rawmode)]
    return np.atleast_3d(np.array(image))


def samples(picture: bytes) -> np.ndarray:
    """H x W x channels, big-endian, as the file has them."""
    _, _, bits, colour_type = png.header(picture)
    if bits < 16:
        levels = _decoded(picture)
        return levels // (255 // (2**bits - 1)) if bits in (2, 4) else levels
    if colour_type == png.GREY:
        return _decoded(picture)
    if colour_type == png.GREY_ALPHA:
        return _decoded(picture, "RGBA").view(">u2")
    # Pillow keeps the high bytes. Told that the samples are little-endian, it keeps the low ones.
    low = _decoded(picture, "RGB;16L" if colour_type == png.RGB else "RGBA;16L")
    return np.stack([_decoded(picture), low], axis=-1).view(">u2")[..., 0]


def keyed_alpha(picture: bytes) -> np.ndarray | None:
    """The alpha of a PNG that names one colour as transparent."""
    key = png.find(picture, b"tRNS")
    if len(key) != {png.GREY: 2, png.RGB: 6}.get(png.header(picture)[3]):
        return None
    return (samples(picture) != np.frombuffer(key, ">u2")).any(axis=2) * np.uint8(255)


def without_hidden_colour(picture: bytes) -> bytes | None:
    """A PNG with an alpha channel, black wherever it is fully transparent; None if it is so already."""
    pixels = samples(picture)
    hidden = pixels[..., -1] == 0
    if not pixels[hidden].any():
        return None
    pixels[hidden] = 0
    rows = pixels.reshape(len(pixels), -1).view(np.uint8)
    filtered = np.insert(rows, 0, _UP_FILTER, axis=1)
    filtered[1:, 1:] -= rows[:-1]
    kept = [png.chunk(name, body) for name, body, _ in png.chunks(picture) if name not in (b"IHDR", b"IDAT", b"IEND")]
    head = png.chunk(b"IHDR", struct.pack(">IIBBxxx", *png.header(picture)))
    return b"".join([png.SIGNATURE, head, *kept, png.chunk(b"IDAT", zlib.compress(filtered.data)), png.END])
