"""The photo at the models' scale, and how far each of its pixels may move."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from photoveil.optimize.visibility import blur, local_contrast, to_tensor

SIDE = 224
SMALLEST, LONGEST = 16, 448
FLOOR, HIGHEST_FLOOR = 0.8, 2.0
"""Grey levels that even a clear sky may move by: at first, and in a photo too smooth to be hidden by that."""
COLOUR = 0.25
"""Colour fringes show far sooner than a change in brightness."""


@dataclass(frozen=True)
class Canvas:
    image: Tensor  # 1 x 3 x h x w grey levels
    hidden_by_texture: Tensor  # 1 x 1 x h x w grey levels
    free: Tensor  # 1 x 1 x h x w, 0 on faces
    colour: float
    floor: float = FLOOR

    @property
    def bound(self) -> Tensor:
        return self.hidden_by_texture.clamp(min=self.floor) * self.free

    def loosened(self) -> "Canvas":
        return replace(self, floor=min(self.floor + 0.6, HIGHEST_FLOOR))

    def render(self, parameters: Tensor) -> Tensor:
        """Parameters are 1 x 4 x h x w: brightness, then three of colour. JPEG would erase what the blurs remove."""
        brightness, colour = parameters[:, :1], parameters[:, 1:]
        colour = blur(colour - colour.mean(1, keepdim=True), 2.0)
        wanted = 2 * blur(brightness, 0.55) + 4 * self.colour * colour
        return (self.image + self.bound * wanted.tanh()).clamp(0, 255)


def _resized(images: Tensor, size: tuple[int, ...]) -> Tensor:
    return interpolate(images, size, mode="bilinear", antialias=True)


def _texture(photo: Tensor, size: tuple[int, ...]) -> Tensor:
    """The contrast that can hide a change of this size once it is stretched over the photo.

    A stretched change spills over an edge and shows as a halo on the smooth side. So the contrast is taken at a finer
    scale, and the least of it nearby counts: a lone edge then hides nothing, while grass and brickwork still do.
    """
    stretch = min(photo.shape[-1] / size[-1], photo.shape[-2] / size[-2])
    fine = _resized(photo.mean(1, keepdim=True), tuple(round(side * min(max(stretch, 1), 2)) for side in size))
    reach = min(int(stretch), 3)
    least = -max_pool2d(-local_contrast(fine, 1.0), 2 * reach + 1, 1, reach)
    return (1 + 0.6 * reach) * blur(_resized(least, size), 0.7)


def make_canvas(
    pixels: np.ndarray, spare: np.ndarray | None, *, gain: float, most: float, grey: bool, device: torch.device
) -> Canvas:
    """A pixel may move by `gain` times the contrast around it, up to `most` grey levels."""
    scale = min(1, SIDE / math.sqrt(pixels.shape[0] * pixels.shape[1]))
    size = tuple(min(max(round(side * scale), SMALLEST), LONGEST) for side in pixels.shape[:2])
    photo = to_tensor(pixels)
    hidden = (gain * _texture(photo, size)).clamp(max=most)
    spared = torch.zeros(1, 1) if spare is None else torch.tensor(spare, dtype=torch.float32)
    # Widened by the reach of the bicubic stretch that follows.
    free = 1 - max_pool2d(interpolate(spared[None, None], size, mode="nearest-exact"), 5, 1, 2)
    image = _resized(photo, size).contiguous()
    return Canvas(image.to(device), hidden.to(device), free.to(device), 0 if grey else COLOUR)
