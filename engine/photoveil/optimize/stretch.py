"""Carry a change from the models' scale to the photo's."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

STRIP_PIXELS = 1 << 17
"""Full-size work goes strip by strip, so that it stays in the cache and does not grow with the photo."""


def _stretched(rows: Tensor, count: int) -> Tensor:
    """A matrix with `count` rows. Taking its columns for channels lets `interpolate` work on many at once."""
    return F.interpolate(rows.contiguous()[None, :, None].permute(0, 3, 1, 2), (count, 1), mode="bicubic")[0, ..., 0].T


@lru_cache(maxsize=8)
def _enlarging(size: int, factor: int, device: torch.device) -> Tensor:
    return _stretched(torch.eye(size), size * factor).to(device)


def enlarged(images: Tensor, factor: int) -> Tensor:
    """Bicubically, for images at the models' scale. Two matrix products are far quicker than `interpolate`."""
    rows, columns = (_enlarging(size, factor, images.device) for size in images.shape[-2:])
    return rows @ (images @ columns.T)


def add_stretched(pixels: np.ndarray, change: Tensor) -> None:
    """Add 3 x h x w grey levels to H x W x 3 bytes, in place, stretched bicubically."""
    height, width = pixels.shape[:2]
    # Columns first, while the change is still small; then each strip of rows is one matrix product.
    wide = _stretched(change.float().cpu().permute(2, 1, 0).flatten(1), width)
    wide = wide.view(width, -1, 3).transpose(0, 1).flatten(1)
    rows, step = _stretched(torch.eye(len(wide)), height), max(1, STRIP_PIXELS // width)
    for top in range(0, height, step):
        strip, weights = pixels[top : top + step], rows[top : top + step]
        used = weights.any(0)
        levels = torch.from_numpy(strip.astype(np.float32, order="C"))  # NumPy converts bytes faster than torch
        levels.flatten(1).addmm_(weights[:, used], wide[used]).round_().clamp_(0, 255)
        strip[:] = levels.numpy()
