"""The photo at the models' scale, and how far each of its pixels may move."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from photoveil.optimize.visibility import blur, local_contrast, to_tensor

SIDE = 224
SMALLEST, LONGEST = 16, 448
FLOOR = 1.0
"""Grey levels that even a clear sky may move by."""
COLOUR = 0.3
"""Colour fringes show far sooner than a change in brightness."""


@dataclass(frozen=True)
class Canvas:
    image: Tensor  # 1 x 3 x h x w grey levels
    bound: Tensor  # 1 x 1 x h x w
    colour: float

    def render(self, parameters: Tensor) -> Tensor:
        """Parameters are 1 x 4 x h x w: brightness, then three of colour. JPEG would erase what the blurs remove."""
        brightness, colour = parameters[:, :1], parameters[:, 1:]
        colour = blur(colour - colour.mean(1, keepdim=True), 2.0)
        wanted = 2.5 * blur(brightness, 0.7) + 4 * self.colour * colour
        return (self.image + self.bound * wanted.tanh()).clamp(0, 255)


def _resized(images: Tensor, size: tuple[int, ...]) -> Tensor:
    return interpolate(images, size, mode="bilinear", antialias=True)


def make_canvas(
    pixels: np.ndarray, spare: np.ndarray | None, *, gain: float, most: float, grey: bool, device: torch.device
) -> Canvas:
    """A pixel may move by `gain` times the contrast around it, up to `most` grey levels."""
    scale = min(1, SIDE / math.sqrt(pixels.shape[0] * pixels.shape[1]))
    size = tuple(min(max(round(side * scale), SMALLEST), LONGEST) for side in pixels.shape[:2])
    image = _resized(to_tensor(pixels), size).contiguous()
    bound = (FLOOR + gain * local_contrast(image)).clamp(max=most)
    if spare is not None:
        # Widened by the reach of the bicubic stretch that follows.
        bound *= 1 - max_pool2d(_resized(torch.tensor(spare, dtype=torch.float32)[None, None], size), 5, 1, 2)
    return Canvas(image.to(device), bound.clamp(min=0).to(device), 0 if grey else COLOUR)
