"""How much of each cosine a part of a picture holds, whatever the picture's size."""

import numpy as np
from PIL import Image

Place = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's sides."""

WHOLE: Place = (0, 0, 1, 1)
_STRIP_PIXELS = 1 << 20
_BLUR = np.array([1, 6, 1], np.float32) / 8


def cosines(start: float, stop: float, count: int, fade: float) -> tuple[int, np.ndarray]:
    """The first pixel between two places on an axis, and `count` x pixels weights."""
    first = int(start)
    places = ((np.arange(first, np.ceil(stop)) + 0.5 - start) / (stop - start)).clip(0, 1)
    window = np.sin((np.minimum(places, 1 - places) / fade).clip(0, 1) * np.pi / 2) ** 2
    weights = np.cos(np.pi * np.arange(count)[:, None] * places) * window * 2**0.5 / (stop - start)
    weights[0] /= 2**0.5
    # Each pixel grid rounds these sums differently, and the mean level would leak into every wave through that.
    weights[1:] -= weights[1:].sum(1, keepdims=True) * window / max(window.sum(), 1e-9)
    return first, weights.astype(np.float32)


def amplitudes(grey: Image.Image, place: Place, count: int, fade: float, *, blurred: bool = False) -> np.ndarray:
    """`count` x `count`, in grey levels. The edges fade out over the share `fade`, so half a pixel counts for little.

    The cosines are sampled at the picture's own pixels: resampling would blur a small copy by more than a cloak does.
    """
    left, across = cosines(place[0] * grey.width, place[2] * grey.width, count, fade)
    top, down = cosines(place[1] * grey.height, place[3] * grey.height, count, fade)
    if blurred:  # Blurring the cosines is the same as blurring the picture.
        across, down = (np.array([np.convolve(wave, _BLUR, "same") for wave in one]) for one in (across, down))
    width, height = across.shape[1], down.shape[1]
    total, step = np.zeros((count, count)), max(1, _STRIP_PIXELS // width)
    for row in range(0, height, step):
        strip = np.asarray(grey.crop((left, top + row, left + width, top + min(row + step, height))), np.float32)
        total += down[:, row : row + step] @ (strip @ across.T)
    return total


def wrapped(values: np.ndarray, period: float) -> np.ndarray:
    """Bytes that keep each value's remainder alone. Near values stay near, and the values themselves are gone."""
    return np.round(values * 256 / period).astype(np.int32).astype(np.uint8)


def apart(first: np.ndarray, second: np.ndarray, period: float) -> np.ndarray:
    """The difference of two `wrapped` arrays, the short way round."""
    return (first - second).view(np.int8) * (period / 256)
