"""The first way to replace a face: draw its inner part anew."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS, Face
from photoveil.optimize.visibility import blur
from photoveil.protections.appearance import OldFace
from photoveil.protections.replace.stand_in import StandIn, painter
from photoveil.render.defocus import grain_of
from photoveil.render.edits import Warp
from photoveil_models.nets.painter import WINDOW, asked_traits

LARGEST = 0.38
"""As `OldFace.scale`: a face about 30 px wide. Above it, the warp wins the blind look test."""
MOST_TURN, MOST_HIDDEN, MOST_ERROR = 0.62, 0.45, 0.11
_PLAINER = 0.45
"""An identity is moved this far to the mean of its kind, as the painter draws unusual ones badly."""
_BANDS, _PART = (0.8, 2.0, 5.0), 8.0
"""Sigmas: between fine, middling and broad detail, and of the part over which detail is measured."""
_LEAST_GAIN, MOST_GAIN = 0.5, 2.0
_SKIN_SIDE = CANVAS / 2.5
"""Of the aligned square in which the skin's grain is measured."""


def error(old_face: OldFace) -> float:
    """How far the painter misses this face when told who it is. It cannot draw a grimace, or odd light."""
    net, brief = painter(old_face.wide.device), old_face.brief
    missed = (net(brief, net.identity(old_face.sight.reading.embeddings)) - old_face.sight.canvas[WINDOW]) / brief.light
    return float(((missed.square() * brief.opacity).mean(1).sum() / brief.opacity.sum().clamp(min=1)).sqrt())


def suits(old_face: OldFace) -> bool:
    fits = old_face.scale <= LARGEST and old_face.turn <= MOST_TURN and old_face.hidden <= MOST_HIDDEN
    return fits and error(old_face) <= MOST_ERROR


def _as_crisp(drawn: Tensor, old: Tensor, weights: Tensor) -> Tensor:
    """With as much fine, middling and broad detail as the old face had, in each part of about an eye's size."""

    def bands(pictures: Tensor) -> list[Tensor]:
        levels = [pictures.mean(1, keepdim=True), *(blur(pictures.mean(1, keepdim=True), sigma) for sigma in _BANDS)]
        return [fine - coarse for fine, coarse in pairwise(levels)]

    for ours, theirs in zip(bands(drawn), bands(old), strict=True):
        wanted, has = (blur(band.square() * weights, _PART).sqrt() + 0.5 for band in (theirs, ours))
        drawn = drawn + ours * ((wanted / has).clamp(_LEAST_GAIN, MOST_GAIN) - 1)
    return drawn


def tries(old_face: OldFace, stand_in: StandIn) -> tuple[Tensor, Tensor]:
    """For each choice of identity: the planes for `edit`, and the canvas that they give."""
    net, old, count = painter(old_face.wide.device), old_face.sight.canvas, len(stand_in.identities)
    brief, own = old_face.brief, net.identity(old_face.sight.reading.embeddings)
    brief = replace(brief, traits=asked_traits(brief.traits, stand_in.flips))[torch.zeros(count, dtype=torch.long)]
    identities = stand_in.identities.lerp(net.kind(old_face.brief, own) @ net.kin, _PLAINER)
    drawn = net(net.reshaped(brief, net.shift(identities - own)), identities)
    if old_face.grey:
        drawn = drawn.mean(1, keepdim=True).expand_as(drawn)
    planes = F.pad(old.expand(count, -1, -1, -1), (0, 0, 0, 0, 3, 1))
    planes[:, 3:6][WINDOW] = torch.lerp(old[WINDOW], drawn, (4 * brief.opacity).clamp(max=1))
    planes[:, 6:][WINDOW] = brief.opacity
    planes[:, 3:6] = _as_crisp(planes[:, 3:6], old, planes[:, 6:] ** 4).clamp(0, 255)
    return planes, torch.lerp(old, planes[:, 3:6], planes[:, 6:])


def edit(pixels: np.ndarray, face: Face, planes: Tensor) -> Warp:
    """The new face gets as much grain as the old one's skin has."""
    left, top, right, bottom = face.bounds(_SKIN_SIDE, pixels.shape)
    _, shift, drawn, opacity = np.split(planes.cpu().numpy(), [1, 3, 6])
    opacity, grain = opacity.clip(0, 1), grain_of(pixels[top:bottom, left:right].mean(2))
    return Warp(face, shift, added=drawn * opacity, gain=-opacity, noise=grain * opacity)
