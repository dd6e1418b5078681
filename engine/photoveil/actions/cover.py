"""Plain covers over a whole head."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from photoveil.imaging import Photo
from photoveil.options import Box, CoverStyle

REVERSIBLE: frozenset[CoverStyle] = frozenset({"mosaic", "blur"})
"""These keep coarse colours of the face, from which it can be guessed or matched."""

_RADIUS = 1.0  # In longer sides of the face's box. A disc, because the head may be turned any way.
_CELLS = 7  # Across the disc.
_DRAWN_SIDE = 1024
_SLATE, _YELLOW, _BROWN = (52, 58, 70), (255, 204, 77), (102, 69, 0)


def _emoji() -> Image.Image:
    def place(*fractions: float) -> list[float]:
        return [fraction * _DRAWN_SIDE for fraction in fractions]

    face = Image.new("RGB", (_DRAWN_SIDE, _DRAWN_SIDE), _YELLOW)
    draw = ImageDraw.Draw(face)
    for x in (0.35, 0.65):
        draw.ellipse(place(x - 0.05, 0.30, x + 0.05, 0.46), _BROWN)
    draw.arc(place(0.24, 0.28, 0.76, 0.78), 25, 155, _BROWN, width=_DRAWN_SIDE // 20)
    return face


def _tile(style: CoverStyle, under: Image.Image) -> tuple[Image.Image, Image.Resampling]:
    """A picture of the cover's bounding square, and how to scale it."""
    if style == "solid":
        return Image.new("RGB", (1, 1), _SLATE), Image.Resampling.NEAREST
    if style == "emoji":
        return _emoji(), Image.Resampling.LANCZOS
    cells = under.resize((_CELLS, _CELLS), Image.Resampling.BOX)
    if style == "mosaic":
        return cells, Image.Resampling.NEAREST
    # Blurring the mosaic, not the face, leaves no fine detail for deconvolution to bring back.
    smooth = cells.resize((16 * _CELLS, 16 * _CELLS), Image.Resampling.NEAREST).filter(ImageFilter.GaussianBlur(10))
    return smooth, Image.Resampling.BILINEAR


def cover(photo: Photo, frame: int, box: Box, style: CoverStyle) -> None:
    """Paints over the head around a face's tight box, in place."""
    pixels, alpha = photo.frames[frame], photo.alphas[frame]
    x, y, width, height = box
    centre_x, centre_y, radius = x + width / 2, y + height / 2, _RADIUS * max(width, height) + 1
    left, top = max(int(centre_x - radius), 0), max(int(centre_y - radius), 0)
    right, bottom = min(int(centre_x + radius) + 1, pixels.shape[1]), min(int(centre_y + radius) + 1, pixels.shape[0])
    if left >= right or top >= bottom:
        return
    window = np.s_[top:bottom, left:right]
    under = Image.fromarray(pixels[window])
    tile, resampling = _tile(style, under)
    # The emoji is cut off at the photo's edge. The others are made from what is inside it.
    corners = np.array([left - centre_x, top - centre_y, right - centre_x, bottom - centre_y])
    part = ((corners / radius + 1) / 2).clip(0, 1) * tile.width if style == "emoji" else (0, 0, *tile.size)
    paint = tile.resize(under.size, resampling, box=tuple(map(float, part)))  # type: ignore[arg-type]

    rows, columns = (np.arange(start, stop, dtype=np.float32) + 0.5 for start, stop in ((top, bottom), (left, right)))
    # The rim is smoothed over one pixel. Inside it nothing shows through.
    inside = (radius - np.hypot(rows[:, None] - centre_y, columns - centre_x)).clip(0, 1)
    opacity = (inside * 255).astype(np.uint8)
    under.paste(paint.convert("L") if photo.grey else paint, mask=Image.fromarray(opacity))
    pixels[window] = np.asarray(under)
    if alpha is not None:  # Transparency could draw the face as well as colour can.
        np.maximum(alpha[window], opacity, out=alpha[window])
