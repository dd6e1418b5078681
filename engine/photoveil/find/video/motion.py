"""How the picture, and one part of it, moves from a grey frame to the next. Points are complex numbers."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

_CELLS, _REACH = 20, 14
"""A part is compared at this many cells across, and looked for this many cells to each side."""
_IN_VIEW = 0.25
"""The share of a part that must stay in the frame. A sliver is like anything, and would hold it at the edge."""
_THUMBNAIL = 160
_NOISE = 2.0
"""A variance, below which a part is blank and like nothing."""


@dataclass(frozen=True)
class Grey:
    image: Image.Image
    small: np.ndarray
    factor: int

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Grey":
        image, factor = Image.fromarray(pixels), math.ceil(max(pixels.shape) / _THUMBNAIL)
        return cls(image, np.asarray(image.reduce(factor)), factor)


def _peak(scores: np.ndarray) -> tuple[complex, tuple[int, int]]:
    """Where the highest is, between the cells too, and its cell."""
    row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))

    def between(line: np.ndarray, at: int) -> float:
        if not 0 < at < len(line) - 1:
            return at
        before, top, after = line[at - 1 : at + 2].tolist()
        return at + (after - before) / (2 * (2 * top - before - after) + 1e-9)

    return complex(between(scores[row], column), between(scores[:, column], row)), (row, column)


def pan(before: Grey, after: Grey) -> tuple[complex, float]:
    """The whole picture's shift, by phase correlation, and how alike the two frames then are, up to 1."""
    first, second = before.small.astype(np.float32), after.small.astype(np.float32)
    height, width = first.shape
    taper = np.outer(np.hanning(height), np.hanning(width)).astype(np.float32)
    cross = np.fft.rfft2((second - second.mean()) * taper) * np.fft.rfft2((first - first.mean()) * taper).conj()
    scores = np.fft.fftshift(np.fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-3), first.shape))

    def likeness(shift: complex) -> float:
        x, y, blank = round(shift.real), round(shift.imag), 10 * _NOISE
        old = first[max(0, -y) : height - max(0, y), max(0, -x) : width - max(0, x)]
        new = second[max(0, y) : height - max(0, -y), max(0, x) : width - max(0, -x)]
        shared = ((old - old.mean()) * (new - new.mean())).mean()
        return float((shared + blank) / math.sqrt((old.var() + blank) * (new.var() + blank)))

    shift = _peak(scores)[0] - complex(width // 2, height // 2)
    moved, still = likeness(shift), likeness(0j)
    return (shift * before.factor, moved) if moved > still else (0j, still)


def is_cut(alike: float, before: float) -> bool:
    """From the likeness of two frames, and of the two before. Running with a camera lowers it too, but not at once."""
    return alike < 0.4 or (alike < 0.85 and 1 - alike > 4 * (1 - before))


def _cells(image: Image.Image, centre: complex, cell: float, count: int) -> np.ndarray:
    """Three squares: which cells are in the frame, their levels, and the squares of those."""
    side = cell * count
    x, y = centre.real - side / 2, centre.imag - side / 2
    left, top = math.floor(x), math.floor(y)
    part = image.crop((left, top, left + math.ceil(side) + 1, top + math.ceil(side) + 1))
    box = x - left, y - top, x - left + side, y - top + side
    levels = np.asarray(part.resize((count, count), Image.Resampling.BILINEAR, box, reducing_gap=2)) - 128.0
    middles = (np.arange(count) + 0.5) * cell
    rows, columns = (
        (cell <= at + middles) & (at + middles <= end - cell) for at, end in ((y, image.height), (x, image.width))
    )
    seen = np.outer(rows, columns)
    return np.stack([seen, levels * seen, levels**2 * seen])


def follow(before: Grey, after: Grey, centre: complex, side: float, guess: complex) -> tuple[complex, float]:
    """The shift of the square at `centre`, and how alike it then is, up to 1. Part of it may be out of the frame."""
    cell, count = max(1, side / _CELLS), _CELLS + 2 * _REACH
    old = np.fft.rfft2(_cells(before.image, centre, cell, _CELLS), (count, count)).conj()
    new = np.fft.rfft2(_cells(after.image, centre + guess, cell, count))
    sums = np.fft.irfft2(new[[0, 1, 2, 0, 0, 1]] * old[[0, 0, 0, 1, 2, 1]])[:, : 2 * _REACH + 1, : 2 * _REACH + 1]
    if sums[0, _REACH, _REACH] < _IN_VIEW * _CELLS**2:
        return guess, 0
    new_mean, new_square, old_mean, old_square, product = sums[1:] / sums[0].clip(1)
    spreads = (new_square - new_mean**2 + _NOISE) * (old_square - old_mean**2 + _NOISE)
    alike = (product - new_mean * old_mean) / np.sqrt(spreads.clip(1e-3)) * (sums[0] > 0.15 * _CELLS**2)
    steps = np.linspace(-1, 1, 2 * _REACH + 1) ** 2
    place, best = _peak(alike - 0.15 * np.add.outer(steps, steps))
    return guess + (place - _REACH * (1 + 1j)) * cell, float(alike[best])
