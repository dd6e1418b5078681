"""Turns the pattern that is optimised into a changed image, within the room that the photo has."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from photoveil.optimize.budget import on_average
from photoveil.optimize.descent import fit_budget, unit
from photoveil.optimize.visibility import blur, to_tensor
from photoveil.protections.hiding.room import LOOSER, Room

FULLEST = 1.5
"""The largest mean change that a pattern may ask for, in mean bounds. More would saturate a smooth photo's pixels."""
MOST_BOUNDS_A_UNIT, UNIT_EXPONENT = 3, 0.6
"""A unit of the pattern moves a pixel further where that is cheap: by this power of a move of up to three bounds."""
GRADIENT_BLUR = 0.5
"""It takes the finest detail out of a step, as JPEG would erase that."""
_TINY = 1e-6


@dataclass(frozen=True)
class Canvas:
    """A pattern is 1 x 1 x h x w, of brightness alone: colour shows sooner, and misleads other models less."""

    image: Tensor  # 1 x 3 x h x w grey levels
    bounds: tuple[Tensor, ...]  # 1 x 1 x h x w grey levels, as in the `Room`
    equal_cost_moves: Tensor  # the same
    looseness: int = 0

    @classmethod
    def of(cls, room: Room, device: torch.device) -> "Canvas":
        def tensor(plane: np.ndarray) -> Tensor:
            return torch.from_numpy(plane)[None, None].to(device)

        image = to_tensor(room.image).contiguous().to(device)
        return cls(image, tuple(map(tensor, room.bounds)), tensor(room.equal_cost_moves()))

    @property
    def bound(self) -> Tensor:
        return self.bounds[self.looseness]

    @cached_property
    def levels_a_unit(self) -> Tensor:
        """The grey levels that one unit of a pattern asks for."""
        return self.equal_cost_moves.minimum(MOST_BOUNDS_A_UNIT * self.bound) ** UNIT_EXPONENT

    def loosened(self) -> "Canvas":
        return replace(self, looseness=min(self.looseness + 1, len(self.bounds) - 1))

    def render(self, pattern: Tensor) -> Tensor:
        return (self.image + self.bound * (pattern * self.levels_a_unit / (self.bound + _TINY)).tanh()).clamp(0, 255)

    def downhill(self, gradient: Tensor) -> Tensor:
        """The unit pattern that lowers a loss most, from its gradient in the image."""
        return unit(blur(-gradient.sum(1, keepdim=True) * self.levels_a_unit, GRADIENT_BLUR))

    def fitted(self, pattern: Tensor, least_ssim: float, rounds: int) -> Tensor:
        """Scaled to that SSIM."""
        pattern = fit_budget(pattern, self.render, on_average(self.image), least_ssim, rounds)
        fullest = FULLEST * LOOSER**self.looseness * self.bound.mean() / (self.levels_a_unit.mean() + _TINY)
        return unit(pattern) * pattern.square().mean().sqrt().minimum(fullest)
