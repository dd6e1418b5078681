"""How like the original a saved picture looks."""

import math

import numpy as np
from PIL import Image

from photoveil_models.opencv import cv2

_WINDOW = 7
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2 * (1 - 1 / _WINDOW**2)
_STRIP = 64
"""So many rows stay in the cache."""


def _window_means(planes: np.ndarray) -> np.ndarray:
    edge = _WINDOW // 2
    return cv2.blur(planes, (_WINDOW, _WINDOW))[edge:-edge, edge:-edge]


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """What scikit-image's `structural_similarity` gives for two pictures of H x W x 3 bytes."""
    total, rows = 0.0, len(first) - _WINDOW + 1
    for top in range(0, rows, _STRIP):
        x, y = (each[top : top + _STRIP + _WINDOW - 1].astype(np.float32) for each in (first, second))
        mean_x, mean_y, squares, products = map(_window_means, (x, y, x * x + y * y, x * y))
        of_squares, of_products = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
        alike = (2 * of_products + _C1) * (2 * (products - of_products) + _C2)
        total += float((alike / ((of_squares + _C1) * (squares - of_squares + _C2))).mean()) * len(alike)
    return total / rows


def quality(original: np.ndarray, copy: np.ndarray) -> tuple[float | None, float | None]:
    """SSIM and PSNR of two frames at the smaller one's size. None where it cannot be taken, as PSNR of equal ones."""
    height, width = min(original.shape[:2], copy.shape[:2])
    first, second = (np.asarray(Image.fromarray(each).resize((width, height))) for each in (original, copy))
    error = cv2.norm(first, second, cv2.NORM_L2SQR) / first.size
    psnr = 10 * math.log10(255**2 / error) if error else None
    return ssim(first, second) if min(height, width) >= _WINDOW else None, psnr
