"""Plain covers over a whole head."""

from photoveil.imaging import Photo
from photoveil.options import Box, CoverStyle

REVERSIBLE: frozenset[CoverStyle] = frozenset({"mosaic", "blur"})


def cover(photo: Photo, frame: int, box: Box, style: CoverStyle) -> None:
    x, y, width, height = box
    rows = slice(max(y - height // 2, 0), max(y + height * 3 // 2, 0))
    photo.frames[frame][rows, max(x - width // 2, 0) : max(x + width * 3 // 2, 0)] = 48
