"""Lay a composite over a face, in that face's light, behind what is in front of it, and as crisp as the photo."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import Face
from photoveil.optimize.visibility import blur
from photoveil.protections.appearance import Sight
from photoveil.protections.replace.front import tint
from photoveil.protections.replace.library import library
from photoveil.protections.replace.lighting import light_in
from photoveil.protections.replace.mesh import BLACK, filled, in_flat, read_at
from photoveil.protections.replace.old_face import WIDE, OldFace
from photoveil.protections.replace.reshaping import around, places, reshaped
from photoveil.protections.replace.stand_in import StandIn
from photoveil.render.edits import Graft
from photoveil_models.nets.mesh import BROWS, EYES, GAP, LIPS, NOSE, TIP
from photoveil_models.opencv import cv2

# Lengths are in the wide square's pixels. All of these were set by eye.
_FEATHER, _FOREHEAD_FEATHER = 5, 12
_LIGHT, _LIGHT_AT_THE_RIM = 13, 4.5
"""Sigmas. What is broader than this on the old face's skin counts as light."""
_BANDS, _PART = (0.8, 1.8, 4.0), 25.0
"""Sigmas: between fine, middling and broad detail, and of the part over which detail is measured."""
_GAINS = (0.2, 3.2), (0.4, 1.6), (0.6, 1.1)
"""The least and the most for each of those."""
_LIGHTER = 0.5
"""The share of a sharpening's lighter side that is used. All of it would draw halos."""
_OF_THE_HUE, _OF_THE_LIDS, _OF_THE_MOTTLE = 1.1, 0.8, 0.45
"""How much of each is matched."""
_LIGHTEST_LIDS, _LEAST_LIDS, _PLAIN_SKIN = 0.4, 60, 0.8
"""Bounds on a logarithm, on an area, and on the plane of the skin."""
_BEYOND_AN_EYE = 1.1, 1.8
"""The sigma over which an eye's opening fades, for an adult and for a child, whose eyes the mesh marks too small."""
_BEARD_DETAIL = 2
"""The sigma below which a beard's detail stays."""


@dataclass(frozen=True)
class NewFace:
    """Planes are 1 x channels x WIDE x WIDE."""

    stand_in: StandIn
    shift: Tensor
    head: Tensor
    """The old one, moved by that."""
    face: Tensor
    opacity: Tensor
    misfit: float
    """How unlike the old mouth the new one is, from 0 to 2. A hand or a grimace makes it so."""
    points: Tensor
    in_flat: Tensor
    """Each pixel's place in a flat face."""

    @cached_property
    def wide(self) -> Tensor:
        return self.head.lerp(self.face, self.opacity)

    @cached_property
    def sight(self) -> Sight:
        return Sight.of(self.wide)

    def edit(self, face: Face) -> Graft:
        return Graft(face, self.shift[0].numpy(), self.face[0].numpy(), self.opacity[0].numpy())


def _mean_where(planes: Tensor, weights: Tensor, sigma: float) -> Tensor:
    """A blur of only the pixels that count. Where none near does, a wider one takes over."""
    near, far = (blur(torch.cat([planes * weights, weights], 1), each) for each in (sigma, 4 * sigma))
    sums = near + 0.02 * far
    return sums[:, :-1] / (sums[:, -1:] + 1e-7)


def bands(pictures: Tensor) -> Tensor:
    """Their fine, middling and broad detail, in grey."""
    grey = pictures.mean(1, keepdim=True)
    return torch.cat([fine - coarse for fine, coarse in pairwise([grey, *(blur(grey, each) for each in _BANDS)])], 1)


def _as_crisp(new: Tensor, varied: Tensor, old: Tensor, weights: Tensor) -> Tensor:
    """With as much fine, middling and broad detail as the old face has, in each part. All are logarithms.

    What is `varied` is added, and only ever softened: it is no blurred average.
    """
    ours, both, (least, most) = bands(new), bands(new + varied), torch.tensor(_GAINS).T[..., None, None]
    wanted, has = (blur(band.abs() * weights, _PART) + 1e-4 for band in (bands(old), both))
    gains = (wanted / has).clamp(least, most) - 1
    sharper = (ours * gains.clamp(min=0)).sum(1, keepdim=True)
    return new + varied + sharper.minimum(_LIGHTER * sharper) + (both * gains.clamp(max=0)).sum(1, keepdim=True)


def _as_colourful(new: Tensor, old: Tensor, weights: Tensor) -> Tensor:
    """Its hue varies no more than the old face's. The donors' shadows are warm, and look orange in a cooler light."""
    hues = [each - each.mean(1, keepdim=True) for each in (new, old)]
    ours, theirs = (each - _mean_where(each, weights, _LIGHT) for each in hues)
    share = (theirs.abs() * weights).sum() / ((ours.abs() * weights).sum() + 1e-6)
    return new - (1 - (_OF_THE_HUE * share).clamp(max=1)) * ours


def _mean_of(planes: Tensor, weights: Tensor) -> Tensor:
    return (planes * weights).sum((2, 3), keepdim=True) / (weights.sum() + 1e-6)


def _bare_lids(new: Tensor, old: Tensor, lids: Tensor) -> Tensor:
    """What lightens the dark of the lids to about the old ones' mean colour, as a child wears no make-up."""
    dark = (blur(new, 5) - new).mean(1, keepdim=True).clamp(min=0) * around(lids, 1.5)
    lighter = _mean_of(old - new, lids).clamp(0, _LIGHTEST_LIDS) * (lids.sum() / _LEAST_LIDS).clamp(max=1)
    return _OF_THE_LIDS * lighter * (dark / (_mean_of(dark, lids) + 0.04)).clamp(max=2)


def _mottle(new: Tensor, old: Tensor, skin: Tensor, seed: int) -> Tensor:
    """Random shading, which makes the skin as uneven as the old one: an average has no blotches and no film grain."""
    noise = bands(torch.randn(1, 1, WIDE, WIDE, generator=torch.Generator().manual_seed(seed)))[0, :2]
    if not (plain := skin[0, 0] > _PLAIN_SKIN).any():
        return torch.zeros(())
    wanted, has, usual = (each[:2, plain].abs().median(1).values for each in (bands(old)[0], bands(new)[0], noise))
    return torch.tensordot(_OF_THE_MOTTLE * (wanted**2 - has**2).clamp(min=0).sqrt() / usual, noise, 1)


def _parts(points: Tensor, *rings: list[int]) -> Tensor:
    return filled([points[ring] for ring in rings], WIDE)


def _depth(inside: Tensor, points: Tensor) -> Tensor:
    """From 0 at the face's edge to 1 well within it."""
    within = torch.from_numpy(cv2.distanceTransform(inside[0, 0].numpy().astype(np.uint8), cv2.DIST_L2, 3)) - 1
    above_brows = ((points[BROWS[0] + BROWS[1], 1].min() - places()[..., 1]) / 4).clamp(0, 1)
    return (within / (_FEATHER + above_brows * (_FOREHEAD_FEATHER - _FEATHER))).clamp(0, 1)[None, None]


def _beard(points: Tensor) -> Tensor:
    below = ((places()[..., 1] - points[TIP, 1] - 3) / 4).clamp(0, 1)
    return below * (1 - around(_parts(points, LIPS, NOSE), 1.2))


def _unlikeness(old: Tensor, new: Tensor, where: Tensor) -> float:
    """One less the correlation of their shading there."""
    first, second = ((blur(each, 1.2) - blur(each, 5)).mean(1, keepdim=True) * where for each in (old, new))
    return 1 - float(F.cosine_similarity(first.flatten(), second.flatten(), 0))


def composite(old_face: OldFace, stand_in: StandIn) -> NewFace:
    shift, points = reshaped(old_face, stand_in.points)
    outlines, origins = old_face.outlines, places() + shift.permute(0, 2, 3, 1)
    planes = [old_face.wide, old_face.front.cover, old_face.front.lenses, outlines.face, outlines.brows]
    head, front, lenses, own_face, own_brows = (
        read_at(torch.cat(planes, 1), origins).clamp(min=0).split([3, 1, 1, 1, 1], 1)
    )
    on_flat, inside = in_flat(points, library().triangles, WIDE)
    new, varied = read_at(torch.stack([stand_in.mix, stand_in.varied]), on_flat.expand(2, -1, -1, -1)).split(1)
    old, depth, front = (head + BLACK).log(), _depth(inside * (own_face > 0.5), points), front.clamp(max=1)
    if old_face.grey:
        new, varied = new.mean(1, keepdim=True), varied.mean(1, keepdim=True)

    eyes, gap = _parts(points, *EYES), _parts(points, GAP)
    beyond = float(np.interp(old_face.youth, (0, 1), _BEYOND_AN_EYE))
    openings = (3 * blur(eyes, beyond) + 2 * blur(gap, 0.7)).clamp(max=1)
    opacity = (depth * torch.pi / 2).sin() ** 2 * (1 - front) * (1 - openings)
    features = (3 * blur(_parts(points, *BROWS, LIPS) + eyes + own_brows, 1.2)).clamp(max=1)
    skin = (4 * depth).clamp(max=1) * (1 - front) * (1 - features)
    new = torch.lerp(_mean_where(new, inside, 2), new, inside)
    light = light_in(old - new, opacity * (1 - (lenses + 2 * own_brows).clamp(max=1)), points, on_flat)
    new = new + (light.mean(1, keepdim=True) if old_face.grey else light)
    new = _as_crisp(new, varied * inside, old, opacity**2)
    new = _as_colourful(new + _mottle(new, old, skin, stand_in.composites[0]), old, opacity**2)
    new = new + tint(old - new, lenses, skin)
    near_rim = 1 - (2 * blur((depth > 0) * (1 - front), 5) - 1).clamp(0, 1)
    light, at_the_rim = (_mean_where(old - new, skin, sigma) for sigma in (_LIGHT, _LIGHT_AT_THE_RIM))
    new = new + light.lerp(at_the_rim, near_rim)
    tones = [(each.exp() * skin + 1e-3).sum((2, 3), keepdim=True) for each in (old, new)]
    new = new + (tones[0] / tones[1]).log() * (1 - near_rim)  # A mean of logarithms is darker than the skin.

    new = new + old_face.youth * _bare_lids(new, old, around(eyes, 3) * opacity)
    rest, misfit = old - new, _unlikeness(old, new, around(_parts(points, LIPS), 2) * (depth > 0) * (1 - front))
    new = new + old_face.bearded * _beard(points) * (rest - _mean_where(rest, skin, _BEARD_DETAIL))
    return NewFace(stand_in, shift, head, (new.exp() - BLACK).clamp(0, 255), opacity, misfit, points, on_flat)
