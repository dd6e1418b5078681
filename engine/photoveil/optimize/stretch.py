"""Carry a change from the models' scale to the photo's."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.runtime.parallel import by_strips


@lru_cache(maxsize=12)
def _stretching(size: int, count: int, device: torch.device) -> Tensor:
    """The `count` x `size` matrix of a bicubic stretch."""
    rows = torch.eye(size)[None, :, None].permute(0, 3, 1, 2)  # Columns as channels, which are stretched all at once.
    return F.interpolate(rows, (count, 1), mode="bicubic")[0, ..., 0].T.to(device)


def enlarged(images: Tensor, factor: int) -> Tensor:
    """Bicubically, for images at the models' scale. Two matrix products are far quicker than `interpolate`."""
    rows, columns = (_stretching(size, size * factor, images.device) for size in images.shape[-2:])
    return rows @ (images @ columns.T)


def add_stretched(pixels: np.ndarray, levels: np.ndarray | Tensor) -> None:
    """Add 3 x h x w grey levels to H x W x 3 bytes, in place, stretched bicubically."""
    height, width = pixels.shape[:2]
    # Columns first, while the change is still small; then each strip of rows is one matrix product.
    change = torch.as_tensor(levels).float().cpu()
    wide = (change @ _stretching(change.shape[2], width, change.device).T).permute(1, 2, 0).flatten(1)
    rows = _stretching(len(wide), height, change.device)

    def add(first: int, last: int) -> None:
        strip, weights = pixels[first:last], rows[first:last]
        used = weights.any(0)
        levels = torch.from_numpy(strip.astype(np.float32, order="C"))  # NumPy converts bytes faster than torch
        levels.flatten(1).addmm_(weights[:, used], wide[used]).round_().clamp_(0, 255)
        strip[:] = levels.numpy()

    by_strips(add, height, width)
