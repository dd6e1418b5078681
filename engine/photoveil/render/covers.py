"""Paints solid covers, stickers and mosaics."""

import numpy as np
from PIL import Image, ImageFilter

from photoveil.find.region import Detail, Oval, Window, window_of
from photoveil.render.edits import Area, Mosaic, Opaque, Solid, Sticker
from photoveil.render.surfaces import SLATE, Surface

_CELL_SIDE, _CELL_BLUR = 16, 10
"""A blurred mosaic's cells are enlarged to this many pixels, and blurred by that many."""


def covered_by(area: Area | Detail, window: Window) -> np.ndarray:
    """Whether it takes each pixel. A pixel that the outline only touches counts, so that nothing shows through."""
    if isinstance(area, Detail):
        return area.mask(window)
    where = area.outline.widened(0.5).holds(window)
    for other in area.spared:
        where &= ~other.holds(window) | area.features.holds(window)
    return where


def _sticker(picture: Image.Image, outline: Oval, window: Window) -> np.ndarray:
    side, size = min(picture.width, round(2 * abs(outline.across)) + 1), [part.stop - part.start for part in window]
    tile, corner = picture.resize((side, side), Image.Resampling.LANCZOS), complex(window[1].start, window[0].start)
    steps, middle = np.array([1, 1j, corner - outline.centre]) / outline.across * side / 2, np.array([0, 0, side / 2])
    matrix = [*(steps.real + middle), *(steps.imag / outline.height + middle)]
    around = picture.getpixel((0, 0))
    return np.asarray(
        tile.transform((size[1], size[0]), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=around)
    )


def _mosaic(edit: Mosaic, colours: np.ndarray) -> np.ndarray:
    """Made from the part of the head that is in the frame."""
    under = Image.fromarray(colours)
    across, down = (max(1, round(edit.cells * side / (2 * abs(edit.area.outline.across)))) for side in under.size)
    cells = under.resize((across, down), Image.Resampling.BOX)
    if not edit.blurred:
        return np.asarray(cells.resize(under.size, Image.Resampling.NEAREST))
    # Blurring the mosaic, not the face, leaves no fine detail for deconvolution to bring back.
    blocks = cells.resize((_CELL_SIDE * across, _CELL_SIDE * down), Image.Resampling.NEAREST)
    return np.asarray(blocks.filter(ImageFilter.GaussianBlur(_CELL_BLUR)).resize(under.size, Image.Resampling.BILINEAR))


def colours_of(edit: Opaque, surface: Surface, window: Window) -> np.ndarray:
    """What it paints there. A solid cover gives one pixel."""
    if isinstance(edit, Sticker):
        return surface.from_rgb(_sticker(edit.picture, edit.area.outline, window))
    return surface.from_rgb(np.array([[SLATE]], np.uint8))


def paint_cover(surface: Surface, edit: Opaque | Mosaic) -> None:
    area = edit.area
    window = window_of(area.box, surface.shape) if isinstance(area, Detail) else area.outline.window(surface.shape, 1)
    where = covered_by(area, window := surface.fitted(window))
    if not where.size:
        return
    if isinstance(edit, Solid):
        surface.fill(window, where)
    else:
        colours = _mosaic(edit, surface.read(window)) if isinstance(edit, Mosaic) else colours_of(edit, surface, window)
        surface.blend(window, colours, where)
    surface.make_opaque(window, where)
