"""A face as one row of numbers: the left half of its shading, and then its shape. Variations are such rows."""

import torch
from torch import Tensor

from photoveil.optimize.visibility import blur
from photoveil.protections.replace.mesh import FLAT, mesher
from training.donors import Donors
from training.flat_faces import flattened

_LIGHT = 9
"""The sigma from which shading counts as light."""
_SHAPE_WEIGHT = 0.35
"""A pixel by which a point moves, beside the logarithm of a colour."""
_OF_THE_HUE = 0.7
"""The share of a change of hue that is drawn."""
_HALF = FLAT[0] // 2
SHAPE_FROM = 3 * FLAT[1] * _HALF


def symmetric_blends(points: Tensor) -> Tensor:
    net = mesher(points.device)
    return net.blends((points + net.mirrored(points)) / 2)


def rows_of(donors: Donors) -> Tensor:
    """What both halves of each face share, without its light."""
    halves = []
    for pixels, points in zip(donors.pixels.split(64), donors.points.split(64), strict=True):
        flat = flattened(pixels, points)
        flat = (flat + flat.flip(3)) / 2
        halves.append((flat - blur(flat, _LIGHT))[..., :_HALF].flatten(1))
    return torch.cat([torch.cat(halves), _SHAPE_WEIGHT * symmetric_blends(donors.points)], 1)


def halves_and_blends(rows: Tensor, hue: float = _OF_THE_HUE) -> tuple[Tensor, Tensor]:
    """The left halves of flat faces, and their meshes in the mesh net's terms."""
    halves = rows[:, :SHAPE_FROM].unflatten(1, (3, FLAT[1], _HALF))
    return halves.mean(1, keepdim=True).lerp(halves, hue), rows[:, SHAPE_FROM:] / _SHAPE_WEIGHT
