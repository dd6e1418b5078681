"""The photo at the models' scale, and how far each of its pixels may move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from photoveil.optimize.budget import on_average
from photoveil.optimize.descent import fit_budget, unit
from photoveil.optimize.visibility import blur, local_contrast, to_tensor
from photoveil.regions import align

SIDE = 224
SMALLEST, LONGEST = 16, 448
FLOORS = (0.8, 1.4, 2.0)
"""Grey levels that even a clear sky may move by: at first, and each time that a photo cannot be hidden by that."""
LOOSER = 1.3
"""How much more its texture may then hide, and how much fuller its bounds may be."""
FULLEST = 1.5
"""A smooth photo cannot spend the whole budget within its bounds, and trying to would saturate every pixel."""
CHIN = 14
"""Aligned pixels that a face goes on below its square."""


@dataclass(frozen=True)
class Canvas:
    """A change is a pattern, 1 x 1 x h x w, of brightness alone: colour shows sooner, and fools other models less."""

    image: Tensor  # 1 x 3 x h x w grey levels
    hidden_by_texture: Tensor  # 1 x 1 x h x w grey levels
    cheapness: Tensor  # 1 x 1 x h x w: the grey levels that cost as much SSIM in one place as in another
    free: Tensor  # 1 x 1 x h x w, 0 on faces
    looseness: int = 0

    @cached_property
    def bound(self) -> Tensor:
        return (self.hidden_by_texture * LOOSER**self.looseness).clamp(min=FLOORS[self.looseness]) * self.free

    @cached_property
    def reach(self) -> Tensor:
        """The grey levels that one unit of a pattern asks for."""
        return self.cheapness.minimum(3 * self.bound) ** 0.6

    def loosened(self) -> "Canvas":
        return replace(self, looseness=min(self.looseness + 1, len(FLOORS) - 1))

    def render(self, pattern: Tensor) -> Tensor:
        return (self.image + self.bound * (pattern * self.reach / (self.bound + 1e-6)).tanh()).clamp(0, 255)

    def downhill(self, gradient: Tensor) -> Tensor:
        """The unit pattern that lowers a loss most, from its gradient in the image. JPEG would erase the finest."""
        return unit(blur(-gradient.sum(1, keepdim=True) * self.reach, 0.5))

    def fitted(self, pattern: Tensor, least_ssim: float, rounds: int) -> Tensor:
        """Scaled to that SSIM."""
        pattern = fit_budget(pattern, self.render, on_average(self.image), least_ssim, rounds)
        fullest = FULLEST * LOOSER**self.looseness * self.bound.mean() / (self.reach.mean() + 1e-6)
        return unit(pattern) * pattern.square().mean().sqrt().minimum(fullest)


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


def face_mask(faces: Sequence[align.Face], shape: tuple[int, ...]) -> np.ndarray:
    """A small mask, 1 on each aligned square and its chin: hiding stays off them, so it cannot undo a cloak."""
    scale = SIDE / max(shape)
    height, width = (max(1, round(side * scale)) for side in shape[:2])
    places = (np.arange(width) + 0.5) * shape[1] / width + 1j * (np.arange(height)[:, None] + 0.5) * shape[0] / height
    mask = np.zeros(places.shape)
    for face in faces:
        aligned = (places - face.centre) / face.step
        beyond = np.maximum(abs(aligned.real), abs(aligned.imag - CHIN / 2) - CHIN / 2) - align.SIDE / 2
        mask = np.maximum(mask, (1.25 - beyond * abs(face.step) * scale / 3).clip(0, 1))  # fades over three pixels
    return mask


def make_canvas(
    pixels: np.ndarray, spare: np.ndarray | None, *, gain: float, most: float, device: torch.device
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
    cheapness = (2 * local_contrast(image, 2.0) ** 2 + (0.03 * 255) ** 2).sqrt()  # SSIM's own denominator
    return Canvas(image.to(device), hidden.to(device), cheapness.to(device), free.to(device))
