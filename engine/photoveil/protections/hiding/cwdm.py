"""The losses of Xiao, Wang and Gao, "Evade Deep Image Retrieval by Stashing Private Images in the Hash Space".

Codes are N x BITS, with each bit between -1 and 1.
"""

import numpy as np
import torch
from torch import Tensor

from photoveil.protections.hiding.codes import FARTHEST_FITTED, hamming_distance
from photoveil_models.hash_models import Head, References

SOFT_CODE_SCALE, HARD_CODE_SLOPE = 3, 2
"""The width of the tanh that gives a code's gradient, and the steepness of the one that gives its value."""
RIM_SOFTNESS = 1.5
"""A reference photo that is this many bits further off counts e times less."""
RIM_WEIGHT = 400
"""The rim loss's weight against CWDM's, for each photo of an average cluster."""


def as_tensors(part: Head[np.ndarray] | References[np.ndarray], device: str = "cpu") -> list[Tensor]:
    """Its fields, from which the same class is made for a loss."""
    return [torch.tensor(array, dtype=torch.float32).to(device) for array in vars(part).values()]


def hardened(outputs: Tensor) -> Tensor:
    """Nearly the code, with the gradient of a far softer one, so that a bit which is firmly set can still be moved."""
    soft = (outputs / SOFT_CODE_SCALE).tanh()
    return soft + ((HARD_CODE_SLOPE * outputs).tanh() - soft).detach()


def lowest_points(references: References[Tensor]) -> Tensor:
    """The distance at which each quadratic is least. One that does not curve upwards ends with the fitted range."""
    _, linear, square = references.quadratics.T
    return torch.where(square > 0, -linear / (2 * square), FARTHEST_FITTED).clamp(0, FARTHEST_FITTED)


def cwdm_loss(codes: Tensor, references: References[Tensor]) -> Tensor:
    """Equation 5, with each quadratic lifted to touch zero, and flat from there on.

    A fitted quadratic dips below zero, so its plain square would be least at its first root, inside the threshold.
    """
    _, linear, square = references.quadratics.T
    lowest = lowest_points(references)
    distances = hamming_distance(codes, references.centres).minimum(lowest)
    return ((linear * (distances - lowest) + square * (distances**2 - lowest**2)) ** 2).sum(1)


def rim_loss(codes: Tensor, references: References[Tensor]) -> Tensor:
    """Our addition: keep away from the nearest reference photos. A quadratic ignores those on a cluster's rim."""
    nearness = RIM_SOFTNESS * (-hamming_distance(codes, references.codes) / RIM_SOFTNESS).logsumexp(1)
    return RIM_WEIGHT * len(references.codes) / len(references.centres) * nearness
