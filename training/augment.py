"""Variations of training faces, chosen so that a student learns what moves its teacher."""

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import SIDE


def _chance(count: int, probability: float) -> Tensor:
    return (torch.rand(count, 1, 1, 1) < probability).float()


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def _smooth_noise(count: int, channels: int, cells: int) -> Tensor:
    return F.interpolate(torch.randn(count, channels, cells, cells), SIDE, mode="bilinear")


def _realign(faces: Tensor) -> Tensor:
    """Mirror, shift, turn and bend 128 px faces, and cut out the 112 px square."""
    count = len(faces)
    pose = torch.eye(2, 3) * SIDE / faces.shape[-1] + torch.randn(count, 2, 3) * 0.02
    pose[:, 0, 0] *= 1 - 2 * _chance(count, 0.5).flatten()
    grid = F.affine_grid(pose, [count, 3, SIDE, SIDE], align_corners=False)
    bend = _smooth_noise(count, 2, 10) * _uniform(count, 0, 0.03) * _chance(count, 0.5)
    return F.grid_sample(faces, grid + bend.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


def vary(faces: Tensor) -> Tensor:
    """N x 3 x 128 x 128 in 0..255 -> N x 3 x 112 x 112: blended, relit and rippled like a cloak."""
    count = len(faces)
    views = _realign(faces)
    # A blend of two aligned faces is a new person, which multiplies the identities to learn from.
    share = (0.3 + 0.25 * _smooth_noise(count, 1, 4)).clamp(0, 1) * _chance(count, 0.3)
    views = torch.lerp(views, views.roll(1, 0), share)
    grey = views.mean(1, keepdim=True)
    views = torch.lerp(grey, views, _uniform(count, 0.7, 1.2) * _chance(count, 0.95))
    views = (views - 128) * _uniform(count, 0.75, 1.2) + 128 + _uniform(count, -20, 20)
    ripple = sum(_smooth_noise(count, 1, cells) * _uniform(count, 0, 7) for cells in (10, 22, 48))
    return (views + ripple * _chance(count, 0.5)).clamp(0, 255)


def shrunk(faces: Tensor) -> Tensor:
    """One in five loses its detail, as a face that is 20 to 60 px wide in its photo has."""
    faces = faces.clone()
    for row in _chance(len(faces), 0.2).flatten().nonzero():
        small = F.interpolate(faces[row], int(torch.randint(28, 84, ())), mode="bilinear", antialias=True)
        faces[row] = F.interpolate(small, SIDE, mode="bilinear")
    return faces
