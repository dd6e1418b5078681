"""Paints solid covers, stickers and mosaics."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageFilter

from photoveil.find.region import Detail, Oval, Window, window_of
from photoveil.render.edits import Area, Edit, Mosaic, Opaque, Solid, Sticker
from photoveil.render.emoji import emoji_in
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


def _window_of(area: Area | Detail, shape: tuple[int, ...]) -> Window:
    return window_of(area.box, shape) if isinstance(area, Detail) else area.outline.window(shape, 1)


def covered_in(shape: tuple[int, ...], edits: Iterable[Edit]) -> np.ndarray:
    """Which pixels of a frame the covers among the edits take."""
    covered = np.zeros(shape[:2], bool)
    for edit in edits:
        if isinstance(edit, Opaque | Mosaic):
            window = _window_of(edit.area, shape)
            covered[window] |= covered_by(edit.area, window)
    return covered


def _smooth_edge(area: Area, window: Window) -> np.ndarray:
    """An opacity that falls to nothing within a pixel outside the area."""

    def outside(oval: Oval) -> np.ndarray:
        return (oval.distances(window) - 1) * abs(oval.across)

    opacity = (1.5 - outside(area.outline)).clip(0, 1)
    for other in area.spared:
        opacity *= (1 + outside(other)).clip(0, 1)
    return opacity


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
        return surface.from_rgb(emoji_in(window, edit))
    return surface.from_rgb(np.array([[SLATE]], np.uint8))


def paint_cover(surface: Surface, edit: Opaque | Mosaic) -> None:
    window = surface.fitted(_window_of(edit.area, surface.shape))
    where = covered_by(edit.area, window)
    if not where.size:
        return
    if isinstance(edit, Solid):
        surface.fill(window, where)
    elif isinstance(edit, Sticker):
        surface.blend(window, colours_of(edit, surface, window), np.maximum(where, _smooth_edge(edit.area, window)))
    else:
        surface.blend(window, _mosaic(edit, surface.read(window)), where)
    surface.make_opaque(window, where)
