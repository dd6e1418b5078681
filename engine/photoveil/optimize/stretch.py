"""Carry a change from the models' scale to the photo's."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

STRIP_PIXELS = 1 << 19
"""Full-size work goes strip by strip, so that its memory does not grow with the photo."""


def add_stretched(pixels: np.ndarray, change: Tensor) -> None:
    """Add 3 x h x w grey levels to H x W x 3 bytes, in place, stretched bicubically."""
    height, width = pixels.shape[:2]
    # Columns first, while the change is still small; then each strip of rows is one matrix product.
    wide = F.interpolate(change[None].float().cpu(), (change.shape[1], width), mode="bicubic")[0]
    wide = wide.permute(1, 2, 0).flatten(1)
    rows = F.interpolate(torch.eye(len(wide))[None, None], (height, len(wide)), mode="bicubic")[0, 0]
    step = max(1, STRIP_PIXELS // width)
    for strip, weights in zip(torch.from_numpy(pixels).split(step), rows.split(step), strict=True):
        used = weights.any(0)
        strip.copy_((weights[:, used] @ wide[used]).view(strip.shape).add_(strip).round_().clamp_(0, 255))
