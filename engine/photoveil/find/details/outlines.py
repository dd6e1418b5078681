"""Tilted rectangles: four corners as complex numbers, from the top left and clockwise."""

import numpy as np
from PIL import Image

from photoveil.find.region import Detail
from photoveil.report import DetailKind

_UPRIGHT = 0.8
"""An outline that fills this much of its box is painted as that box."""


def sides(corners: np.ndarray) -> tuple[complex, complex]:
    """The way across, and the way down."""
    first, second, third, fourth = corners
    return (second - first + third - fourth) / 2, (fourth - first + third - second) / 2


def area(corners: np.ndarray) -> float:
    across, down = sides(corners)
    return abs((across.conjugate() * down).imag)


def grown(corners: np.ndarray, along: float, above: float, below: float | None = None) -> np.ndarray:
    """By so many pixels at each end, at the top and at the bottom."""
    across, down = (side / (abs(side) or 1) for side in sides(corners))
    below = above if below is None else below
    return corners + across * along * np.array([-1, 1, 1, -1]) + down * np.array([-above, -above, below, below])


def straightened(image: Image.Image, corners: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """What lies within the corners, upright and of that size."""
    left, top = int(corners.real.min()), int(corners.imag.min())
    part = image.crop((left, top, int(corners.real.max()) + 2, int(corners.imag.max()) + 2))
    factor = max(1, int((area(corners) / size[0] / size[1]) ** 0.5))
    places = (corners[[0, 3, 2, 1]] - complex(left, top)) / factor
    quad = np.stack([places.real, places.imag], 1).ravel().tolist()
    return np.asarray(part.reduce(factor).transform(size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC))


def detail_of(kind: DetailKind, corners: np.ndarray, size: tuple[int, int]) -> Detail:
    (x, right), (y, bottom) = (
        np.clip([np.floor(values.min()), np.ceil(values.max()) + 1], [0, 1], [side - 1, side]).astype(int).tolist()
        for values, side in zip((corners.real, corners.imag), size, strict=True)
    )
    upright = area(corners) > _UPRIGHT * np.ptp(corners.real) * np.ptp(corners.imag)
    return Detail(kind, (x, y, right - x, bottom - y), () if upright else tuple(corners.tolist()))
