"""Whether each part of a face still holds our change.

A face's *sketch* is a few random sums of the fine shading in each of its cells: far too few to draw it from. Those of
the bare face and of the saved one are stored. A copy is laid on them to a fraction of a pixel, and then each of its
parts lies somewhere between the two.
"""

import itertools
from functools import cache

import numpy as np

from photoveil_models.opencv import cv2

_CELLS, _CELL, _SUMS = 6, 14, 4
"""So many cells each way, of so many aligned pixels, reach from the brows to the chin."""
_SIDE, _LOWER = _CELLS * _CELL, 9
"""Of all cells together, and how far their middle lies below that of the aligned square."""
_FINE, _BROAD = 1, 3
"""The sigmas between which a cloak's shading lies, and a JPEG's noise mostly does not."""
_BLACK = 24
"""Is added before the logarithm, which then hardly depends on a photo's brightness."""
_MOST_SHIFT, _ZOOMS, _TURNS = 9, np.linspace(-0.15, 0.15, 7), np.linspace(-0.12, 0.12, 5)
"""How far two alignments of one face can differ: in pixels, as a logarithm, and in radians."""
_REFINEMENTS, _NUDGES = 5, np.diag([0.3, 0.3, 0.007, 0.007])
_MOST_MISFIT = 0.1
"""The share of a sketch that may be left unexplained in a copy of that very photo."""
_DEVIATIONS = 2
PARTS = np.dtype(("<f2", (2, _CELLS, _CELLS, _SUMS)))
"""The bare face's sketch, and the saved one's."""


@cache
def _patterns() -> np.ndarray:
    """Cells x cells x sums x pixels, orthonormal in each cell. NumPy promises never to change these random numbers."""
    noise = np.random.RandomState(0).standard_normal((_CELLS**2 * _SUMS, _CELL, _CELL))
    smooth = np.reshape([cv2.GaussianBlur(each, (0, 0), _FINE) for each in noise], (_CELLS, _CELLS, _SUMS, -1))
    vectors, lengths = np.linalg.qr(smooth.mT)
    return (vectors * np.sign(lengths.diagonal(0, -2, -1))[..., None, :]).mT.astype(np.float32)


def _shading(square: np.ndarray) -> np.ndarray:
    grey = np.log(square.mean(2, dtype=np.float32) + _BLACK)
    return cv2.GaussianBlur(grey, (0, 0), _FINE) - cv2.GaussianBlur(grey, (0, 0), _BROAD)


def _posed(shading: np.ndarray, pose: np.ndarray, side: int = _SIDE) -> np.ndarray:
    """A `pose` is a shift across and down, a zoom and a turn."""
    step, middle = np.exp(complex(*pose[2:])), 0.5 + 0.5j
    corner = (len(shading) - 1) * middle + step * (complex(pose[0], pose[1] + _LOWER) - (side - 1) * middle)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    return cv2.warpAffine(shading, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _sketch(shading: np.ndarray, pose: np.ndarray) -> np.ndarray:
    cells = _posed(shading, pose).reshape(_CELLS, _CELL, _CELLS, _CELL).swapaxes(1, 2)
    return np.einsum("ijsp,ijp->ijs", _patterns(), cells.reshape(_CELLS, _CELLS, -1))


def _rough_pose(shading: np.ndarray, sketch: np.ndarray) -> np.ndarray:
    """Where the shading goes best with the patterns, each as strong as the sketch has it."""
    cells = np.einsum("ijsp,ijs->ijp", _patterns(), sketch).reshape(_CELLS, _CELLS, _CELL, _CELL)
    template, best = cells.swapaxes(1, 2).reshape(_SIDE, _SIDE), []
    even = shading / np.sqrt(cv2.GaussianBlur(shading**2, (0, 0), _CELL / 3) + 1e-4)
    for zoom, turn in itertools.product(_ZOOMS, _TURNS):
        around = _posed(even, np.array([0, 0, zoom, turn]), _SIDE + 2 * _MOST_SHIFT)
        _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, template, cv2.TM_CCORR))
        best.append((score, x - _MOST_SHIFT, y - _MOST_SHIFT, zoom, turn))
    return np.array(max(best)[1:])


def _in_parts(cells: np.ndarray) -> np.ndarray:
    """The sum of each two by two cells."""
    return np.lib.stride_tricks.sliding_window_view(cells.sum(2), (2, 2)).sum((2, 3)).ravel()


def parts_of(bare_square: np.ndarray, saved_square: np.ndarray) -> np.ndarray:
    return np.array([_sketch(_shading(each), np.zeros(4)) for each in (bare_square, saved_square)], PARTS.base)


def shares_left(parts: np.ndarray, square: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The least and the most that is left of each part's change: 1 where it is as we saved it, and 0 where it is bare.

    None if the aligned `square`, which may have a margin, is of another photo.
    """
    bare, saved = parts.astype(np.float32)
    strengths = (saved**2).mean(2, keepdims=True)
    weights = (strengths + 0.3 * strengths.mean() + 1e-9) ** -0.5  # Or eyes and teeth would drown the rest.
    shading, bare, saved = _shading(square), weights * bare, weights * saved
    change = saved - bare

    def compared(pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the sketch differs from the bare one, and the part of that which no share of the change explains."""
        sketch = weights * _sketch(shading, pose)
        difference = sketch * np.sqrt((saved**2).sum() / ((sketch**2).sum() + 1e-9)) - bare
        shares = (difference * change).sum(2, keepdims=True) / ((change**2).sum(2, keepdims=True) + 1e-9)
        return difference, difference - shares.clip(0, 1) * change

    pose = _rough_pose(shading, saved)
    for _ in range(_REFINEMENTS):
        here, *nudged = (compared(each)[1].ravel() for each in (pose, *(pose + _NUDGES)))
        pose = pose - _NUDGES @ np.linalg.lstsq((nudged - here).T, here)[0]
    difference, misfit = compared(pose)
    if (misfit**2).sum() > _MOST_MISFIT * (saved**2).sum():
        return None
    sizes, noise = _in_parts(change**2) + 1e-9, np.maximum(_in_parts(misfit**2) / (4 * _SUMS), (misfit**2).mean())
    shares, doubt = _in_parts(difference * change) / sizes, _DEVIATIONS * np.sqrt(noise / sizes)
    return shares - doubt, shares + doubt
