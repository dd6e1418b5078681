"""Paints a head out of focus."""

import numpy as np

from photoveil.find.region import Window
from photoveil.render.edits import Defocus
from photoveil.render.surfaces import Surface
from photoveil.runtime.parallel import by_strips
from photoveil_models.opencv import cv2

_LEVELS = (1 / 8, 1 / 4, 1 / 2, 1)
"""A lens's focus fades through these shares of the blur. Fading between sharp and soft would show both at once."""
_BODY_SHARE, _BODY_FADE = 0.3, 0.6
"""The share of the blur that the hair and shoulders get, and how far beyond them it ends. A sharp body under a soft
face would give it away."""
_BESIDE_SPARED, _INSIDE_OWN = 0.35, 0.15
"""The shares of their size over which the blur begins outside a spared face, and inside this one's features."""
_GAMMA = 2.2
_SAMPLES_A_SIGMA = 1.67
"""So few samples leave nothing that sharpening could recover."""
_GRAIN_PATCH = 400


def grain_of(grey: np.ndarray) -> float:
    """The deviation of the sensor's noise, from the middle of that picture."""
    top, left = (max(0, (side - _GRAIN_PATCH) // 2) for side in grey.shape)
    grey = grey[top : top + _GRAIN_PATCH, left : left + _GRAIN_PATCH]
    checks = grey[1:, 1:] - grey[1:, :-1] - grey[:-1, 1:] + grey[:-1, :-1]
    return float(np.median(np.abs(checks))) / 1.35 if checks.size else 0  # The median of such sums of normal noise.


def _blurred(colours: np.ndarray, sigma: float, gamma: float) -> np.ndarray:
    """Small, to be stretched back. A lens mixes light, not the file's levels, so that highlights spread."""
    factor = max(1, sigma / _SAMPLES_A_SIGMA)
    size = [max(1, round(side / factor)) for side in colours.shape[1::-1]]
    light = (cv2.resize(colours, size, interpolation=cv2.INTER_AREA) / np.float32(255)) ** gamma
    return cv2.GaussianBlur(light, (0, 0), sigma / factor) ** (1 / gamma) * 255


def _depth(edit: Defocus, window: Window) -> np.ndarray:
    """Each pixel's share of the blur."""
    area = edit.area
    depth = (1 - (area.outline.distances(window) - 1) / edit.fade).clip(0, 1)
    if edit.body:
        of_body = (1 - (edit.body.distances(window) - 1) / _BODY_FADE).clip(0, 1)
        depth = np.maximum(depth**2, _BODY_SHARE * of_body**2)
    else:
        depth = depth**2 * (3 - 2 * depth)
    for other in area.spared:
        beside = ((other.distances(window) - 1) / _BESIDE_SPARED).clip(0, 1)
        depth *= np.maximum(beside**2, ((1 - area.features.distances(window)) / _INSIDE_OWN + 1).clip(0, 1))
    return depth


def paint_defocus(surface: Surface, edit: Defocus) -> None:
    outline = edit.area.outline
    reach = edit.body.scaled(1 + _BODY_FADE) if edit.body else outline.scaled(1 + edit.fade)
    rows, columns = whole = surface.fitted(reach.window(surface.shape, 1))
    height, width = rows.stop - rows.start, columns.stop - columns.start
    if not height or not width:
        return
    shares, under = _LEVELS if edit.body else (1,), surface.read(whole)
    levels = [_blurred(under, edit.sigma * share, _GAMMA if edit.body else 1) for share in shares]
    grain = grain_of(surface.luma(surface.read(outline.window(surface.shape)))) if edit.body else 0

    def paint(first: int, last: int) -> None:
        window = slice(rows.start + first, rows.start + last), columns

        def stretched(level: np.ndarray) -> np.ndarray:
            across, down = level.shape[1] / width, len(level) / height
            matrix = np.array([[across, 0, across / 2 - 0.5], [0, down, down * (first + 0.5) - 0.5]])
            how = (cv2.INTER_CUBIC if edit.body else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(level, matrix, (width, last - first), flags=how, borderMode=cv2.BORDER_REPLICATE)

        depth, mixed = _depth(edit, window), stretched(levels[0])
        for level, low, high in zip(levels[1:], shares, shares[1:], strict=False):
            if depth.max() > low:
                mixed += (stretched(level) - mixed) * ((depth - low) / (high - low)).clip(0, 1)[..., None]
        if grain:
            mixed += grain * np.random.default_rng([edit.seed, first]).standard_normal((*depth.shape, 1), np.float32)
        surface.blend(window, mixed.clip(0, 255), (depth / shares[0]).clip(0, 1))
        surface.make_opaque(window, outline.holds(window))

    by_strips(paint, height, width)
