"""Plain covers over a whole head."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from photoveil.actions.contract import Evidence, Finding, Paint, Scene
from photoveil.imaging import Frame
from photoveil.options import CoverStyle
from photoveil.regions.plan import Target
from photoveil.regions.region import Oval

REVERSIBLE: frozenset[CoverStyle] = frozenset({"mosaic", "blur"})
"""These keep coarse colours of the face, from which it can be guessed or matched."""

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


def cover(frame: Frame, shape: Oval, style: CoverStyle) -> None:
    """Paints over the shape, in place."""
    pixels, alpha, window = frame.pixels, frame.alpha, shape.window(frame.pixels.shape)
    if not pixels[window].size:
        return
    (top, bottom), (left, right) = ((part.start, part.stop) for part in window)
    centre_x, centre_y, radius = shape.centre.real, shape.centre.imag, abs(shape.across)
    under = Image.fromarray(pixels[window])
    tile, resampling = _tile(style, under)
    # The emoji is cut off at the photo's edge. The others are made from what is inside it.
    corners = np.array([left - centre_x, top - centre_y, right - centre_x, bottom - centre_y])
    part = ((corners / radius + 1) / 2).clip(0, 1) * tile.width if style == "emoji" else (0, 0, *tile.size)
    paint = tile.resize(under.size, resampling, box=tuple(map(float, part)))  # type: ignore[arg-type]

    # The rim is smoothed over one pixel. Inside it nothing shows through.
    inside = (radius * (1 - shape.distances(window))).clip(0, 1)
    opacity = (inside * 255).astype(np.uint8)
    under.paste(paint.convert("L") if frame.grey else paint, mask=Image.fromarray(opacity))
    pixels[window] = np.asarray(under)
    if alpha is not None:  # Transparency could draw the face as well as colour can.
        np.maximum(alpha[window], opacity, out=alpha[window])


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint]:
    style = scene.options.cover
    if style in REVERSIBLE:
        scene.warn(f"A {style} can be reversed. A solid cover cannot.")

    def paint_of(target: Target) -> Paint:
        return lambda frame, _: cover(frame, target.region.shape, style)

    return list(map(paint_of, targets))


def verify(evidence: Evidence) -> Finding:
    """The face under an opaque cover that reached the file is gone, whatever a recogniser makes of a blank."""
    if evidence.as_painted and evidence.options.cover not in REVERSIBLE:
        return Finding("hidden", chance=0)
    return Finding("still_matches" if evidence.matches else "hidden")
