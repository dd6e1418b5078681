"""Where QR codes, bar codes and their like are. What they say is never looked at."""

import cmath
import math
from collections.abc import Iterator

import numpy as np
import zxingcpp
from PIL import Image

from photoveil.find.details.outlines import grown, sides, straightened

_TILTS = (30, 60)
"""A bar code is read only along rows and columns, give or take some 15 degrees."""
_TILTED_SIDE = 2000
_SAME_BARS, _MAX_SLANT = 0.5, 4
"""Two nearby rows cross the same bars if they correlate this much, when shifted by at most so many samples."""
_BAR_MARGIN, _SQUARE_MARGIN = 0.04, 0.06
"""Around a bar code and any other code, as shares of its length."""
_SAMPLES = 400


def _extended_to_bar_ends(grey: Image.Image, corners: np.ndarray) -> np.ndarray:
    """A bar code is placed by the rows that were read, which may be few. This follows the bars to their ends."""
    start, end = (corners[0] + corners[3]) / 2, (corners[1] + corners[2]) / 2
    length = abs(end - start)
    down = 1j * (end - start)
    around = np.array([start - down, end - down, end + down, start + down])
    rows = np.diff(straightened(grey, around, (_SAMPLES, _SAMPLES + 1)).astype(np.float32), axis=1)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3
    reaches = []
    for side in (rows[_SAMPLES // 2 :: -1], rows[_SAMPLES // 2 :]):
        shifts = range(-_MAX_SLANT, _MAX_SLANT + 1)
        alike = np.max([(side[2:] * np.roll(side[:-2], shift, 1)).sum(1) for shift in shifts], 0)
        reaches.append(np.argmin([*(alike > _SAME_BARS), False]) * 2 * length / _SAMPLES)
    least, margin = abs(sides(corners)[1]) / 2, _BAR_MARGIN * length
    above, below = (down / length * (max(reach, least) + margin) for reach in reaches)
    return grown(np.array([start - above, end - above, end + below, start + below]), margin, 0)


def _read(grey: Image.Image, tilted: bool) -> Iterator[tuple[np.ndarray, bool]]:
    """Each code's corners, and whether it has bars. A damaged QR code counts: another reader may do better."""
    kinds = zxingcpp.BarcodeFormat
    formats = [kinds.AllLinear, kinds.PDF417] if tilted else [kinds.AllReadable]
    linear = zxingcpp.barcode_formats_list(zxingcpp.BarcodeFormats([kinds.AllLinear]))
    for code in zxingcpp.read_barcodes(grey, zxingcpp.BarcodeFormats(formats), return_errors=True):
        at, bars = code.position, code.format in linear
        if code.valid or code.format in (kinds.QRCode, kinds.PDF417):
            corners = at.top_left, at.top_right, at.bottom_right, at.bottom_left
            yield np.array([complex(corner.x, corner.y) for corner in corners]), bars


def find_codes(image: Image.Image) -> Iterator[np.ndarray]:
    """Their corners, with a margin. One code may come more than once."""
    grey = image.convert("L")
    found = list(_read(grey, tilted=False))
    factor = math.ceil(max(grey.size) / _TILTED_SIDE)
    small = grey.reduce(factor)
    for degrees in _TILTS:
        turned = small.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        back = cmath.rect(factor, math.radians(degrees))
        for corners, bars in _read(turned, tilted=True):
            found.append(((corners - complex(*turned.size) / 2) * back + complex(*grey.size) / 2, bars))
    for corners, bars in found:
        margin = _SQUARE_MARGIN * max(map(abs, sides(corners)))
        yield _extended_to_bar_ends(grey, corners) if bars else grown(corners, margin, margin)
