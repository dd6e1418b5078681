"""The photo at the models' scale, and how far each of its pixels may move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from photoveil.find import align
from photoveil.optimize.budget import on_average
from photoveil.optimize.descent import fit_budget, unit
from photoveil.optimize.visibility import blur, local_contrast, to_tensor
from photoveil.report.retrieval import Cause

SIDE = 224
SMALLEST, LONGEST = 16, 448
UNSEEN, FAINT = (0.3, 1.0, 1.0), (0.8, 1.4, 2.0)
"""Grey levels that even a plain wall may move by: at first, and each time that a photo cannot be hidden by that.

The first is rounded away. A blue sky keeps the first, as it shows a single level.
"""
LOOSER = 1.3
"""How much more its texture may then hide, and how much fuller its bounds may be."""
FULLEST = 1.5
"""A smooth photo cannot spend the whole budget within its bounds, and trying to would saturate every pixel."""
CHIN = 14
"""Aligned pixels that a face goes on below its square."""
SMOOTH, SMOOTH_SKIN = 1.0, 3.0
"""Up to this contrast a surface hides nothing, and from three times as much it counts in full."""


@dataclass(frozen=True)
class Limits:
    """A pixel may move by `gain` times the contrast around it, from `floors` up to `most` grey levels."""

    gain: float
    most: float
    floors: tuple[float, ...]


@dataclass(frozen=True)
class Canvas:
    """A change is a pattern, 1 x 1 x h x w, of brightness alone: colour shows sooner, and fools other models less."""

    image: Tensor  # 1 x 3 x h x w grey levels
    hidden_by_texture: Tensor  # 1 x 1 x h x w grey levels
    cheapness: Tensor  # 1 x 1 x h x w: the grey levels that cost as much SSIM in one place as in another
    free: Tensor  # 1 x 1 x h x w, 0 on faces
    floors: tuple[float, ...]
    looseness: int = 0

    @cached_property
    def bound(self) -> Tensor:
        floor = self.floors[self.looseness] + (self.floors[0] - self.floors[self.looseness]) * _sky(self.image)
        return (self.hidden_by_texture * LOOSER**self.looseness).maximum(floor) * self.free

    @cached_property
    def reach(self) -> Tensor:
        """The grey levels that one unit of a pattern asks for."""
        return self.cheapness.minimum(3 * self.bound) ** 0.6

    def loosened(self) -> "Canvas":
        return replace(self, looseness=min(self.looseness + 1, len(self.floors) - 1))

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
    fine = _resized(photo, tuple(round(side * min(max(stretch, 1), 2)) for side in size)).mean(1, keepdim=True)
    reach = min(int(stretch), 3)
    unevenness = 2.5 * local_contrast(fine - blur(fine, 1.0), 1.0)  # The shading of an arm or a wall is no texture.
    least = -local_contrast(fine, 1.0).minimum(unevenness)
    for window in (2 * reach + 1, 1), (1, 2 * reach + 1):
        least = max_pool2d(least, window, 1, [side // 2 for side in window])
    return (1 + 0.6 * reach) * blur(_resized(-least, size), 0.7)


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


def _skin(image: Tensor) -> Tensor:
    """From 0 to 1, by the hue that all skin shares. Sand and wood have it too."""
    red, green, blue = image.split(1, 1)
    bluish, reddish = -0.169 * red - 0.331 * green + 0.5 * blue, 0.5 * red - 0.419 * green - 0.081 * blue
    margin = torch.cat([reddish - 3, 48 - reddish, 2 - bluish, bluish + 1.6 * reddish + 4], 1).amin(1, keepdim=True)
    return (margin / 4).clamp(0, 1)


def _sky(image: Tensor) -> Tensor:
    """From 0 to 1, by how blue it is."""
    return ((image[:, 2:] - image[:, :1] - 10) / 10).clamp(0, 1)


def _size_for(pixels: np.ndarray) -> tuple[int, ...]:
    scale = min(1, SIDE / math.sqrt(pixels.shape[0] * pixels.shape[1]))
    return tuple(min(max(round(side * scale), SMALLEST), LONGEST) for side in pixels.shape[:2])


def make_canvas(pixels: np.ndarray, spare: np.ndarray | None, limits: Limits, device: torch.device) -> Canvas:
    size, photo = _size_for(pixels), to_tensor(pixels)
    image, texture = _resized(photo, size).contiguous(), _texture(photo, size)
    smooth = SMOOTH + (SMOOTH_SKIN - SMOOTH) * blur(_skin(image), 1.0)
    hidden = (limits.gain * texture * ((texture / smooth - 1) / 2).clamp(0, 1)).clamp(max=limits.most)
    spared = torch.zeros(1, 1) if spare is None else torch.tensor(spare, dtype=torch.float32)
    # Widened by the reach of the bicubic stretch that follows.
    free = 1 - max_pool2d(interpolate(spared[None, None], size, mode="nearest-exact"), 5, 1, 2)
    cheapness = (2 * local_contrast(image, 2.0) ** 2 + (0.03 * 255) ** 2).sqrt()  # SSIM's own denominator
    return Canvas(image.to(device), hidden.to(device), cheapness.to(device), free.to(device), limits.floors)


def lack_of_room(pixels: np.ndarray, faces: Sequence[align.Face]) -> Cause | None:
    """What keeps a change out of most of the photo, if anything does."""
    canvas = make_canvas(pixels, face_mask(faces, pixels.shape), Limits(1, 255, UNSEEN), torch.device("cpu"))
    on_faces, closed = 1 - canvas.free.mean(), (canvas.bound < 3).float().mean()
    if closed < 0.5:
        return None
    return "mostly_face" if on_faces > closed / 2 else "too_plain"
