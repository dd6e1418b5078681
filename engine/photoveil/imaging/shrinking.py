"""Small JPEGs of a photo: the one that a site makes of an upload, and a preview."""

import io

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from photoveil.imaging import colour
from photoveil.imaging.decoding import read_pixels
from photoveil.imaging.encoding import images, on_white, saved
from photoveil.imaging.limits import POSTED_LONGEST
from photoveil.imaging.source import open_source


def _shrunk(image: Image.Image, longest: int) -> Image.Image:
    scale = longest / max(image.size)
    if scale >= 1:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=1.5)


def shrink(pixels: np.ndarray, longest: int = POSTED_LONGEST) -> np.ndarray:
    """A new array, no larger than a site would show."""
    return np.array(_shrunk(Image.fromarray(pixels), longest))


def as_posted(pixels: np.ndarray, longest: int = POSTED_LONGEST, quality: int = 75) -> np.ndarray:
    """H x W x 3 uint8 pixels, as visitors get them from a site that shrinks and recompresses."""
    posted = saved(_shrunk(Image.fromarray(pixels), longest), "JPEG", quality=quality, subsampling="4:2:0")
    return np.array(JpegImageFile(io.BytesIO(posted)))


def preview(data: bytes, longest: int) -> bytes:
    """An upright sRGB JPEG of the first frame, without metadata."""
    source = open_source(data)
    if source.header.format == "jpeg":  # Not for HEIC, whose draft is the embedded thumbnail: that may be stale.
        source.image.draft(None, (longest, longest))
    photo = read_pixels(source, len(data), count=1)
    small = _shrunk(on_white(next(images(photo))), longest)
    return saved(colour.converter(photo.profile, None)(small), "JPEG", quality=88)
