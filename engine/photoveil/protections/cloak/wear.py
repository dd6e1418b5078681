"""Carry a cloak from its canvas to the photo, touching only the pixels under it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import Face
from photoveil.optimize.stretch import by_strips, enlarged
from photoveil.optimize.visibility import to_tensor

_GRAIN = 6.0
"""In grey levels. Fine detail that is much stronger than this is an edge."""


def _grain(source: Tensor, scale: float) -> Tensor:
    """Pores and noise, too fine for the canvas. Moving them would change the photo and mislead no recogniser."""
    size = [max(1, round(side / scale)) for side in source.shape[2:]]

    def smooth(planes: Tensor) -> Tensor:
        return F.interpolate(F.interpolate(planes, size, mode="area"), source.shape[2:], mode="bilinear")

    fine = source - smooth(source)
    return fine / (1 + (smooth(fine.square().mean(1, keepdim=True)) / _GRAIN**2).square())


def wear(
    pixels: np.ndarray, face: Face, cloak: Tensor, paint: Callable[[Tensor, Tensor], Tensor] | None = None
) -> None:
    """Apply one of `Canvases.cloaks` to H x W x 3 bytes, in place. Another `paint` may read further planes."""
    side = cloak.shape[-1]
    left, top, right, bottom = face.bounds(side, pixels.shape)
    region = pixels[top:bottom, left:right]
    source = region.copy()
    height, width = source.shape[:2]
    cloak = cloak[None].cpu()
    if abs(face.step) > 2:  # Straight lines between the canvas's pixels would show on a large face.
        cloak = enlarged(cloak, 4)
    reach = int(cloak[0, 1:3].norm(dim=0).max() * abs(face.step)) + 3

    def dress(first: int, last: int) -> None:
        places = torch.arange(width) + 0.5 + 1j * (torch.arange(first, last)[:, None] + 0.5)
        on_canvas = (places + complex(left, top) - face.centre) / (face.step * side / 2)
        here = F.grid_sample(cloak, torch.view_as_real(on_canvas)[None], align_corners=False)[0]
        low, high = max(0, first - reach), min(height, last + reach)
        origins = torch.view_as_real(places - low * 1j + torch.complex(here[1], here[2]) * face.step)
        grid = origins * torch.tensor([2 / width, 2 / (high - low)]) - 1
        moved, added = to_tensor(source[low:high]), here[0]
        if not paint and abs(face.step) > 2:
            grain = _grain(moved, abs(face.step))
            moved, added = moved - grain, added + grain[0, :, first - low : last - low]
        warped = F.grid_sample(moved, grid[None], "bicubic", "border", False)[0]
        worn = paint(warped, here) if paint else warped + added
        region[first:last] = worn.round_().clamp_(0, 255).permute(1, 2, 0).numpy()

    by_strips(dress, height, width)
