"""A JPEG that has lost some of its data. Pillow paints the rest grey, and hides the decoder's warning."""

import re

import numpy as np
import simplejpeg

from photoveil.media.image.formats import damaged

_LOST = re.compile(r"premature end of data|bad Huffman code|bad arithmetic code|instead of RST")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_PADDING = 64
_WIPED = bytes(512)
"""A disk's sector."""


def _decoder_error(picture: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(picture, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        return str(error)
    return ""


def refuse_holes(picture: bytes) -> None:
    """Padding and a missing last byte are allowed, as working cameras and scanners write them."""
    error_text = _decoder_error(picture)
    if _LOST.search(error_text) and _LOST.search(_decoder_error(picture[:-2] + b"\0" + picture[-2:])):
        raise damaged()
    if left_over := _LEFT_OVER.search(error_text):
        midway = int(left_over[1]) > _PADDING and left_over[2] != "d9"
        if midway or _WIPED in picture[:-2].rstrip(b"\0\xff"):
            raise damaged()


def flawless_pixels(picture: bytes) -> np.ndarray | None:
    """The very pixels that Pillow gives, in half the time. None if the decoder reports any fault."""
    try:
        return simplejpeg.decode_jpeg(picture, "RGB")
    except ValueError:
        return None
