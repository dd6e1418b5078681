"""The second way to replace a face: reshape and recolour its own pixels, which keeps their detail at any size."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS, Face
from photoveil.optimize.visibility import blur
from photoveil.protections.appearance import OldFace, centre
from photoveil.protections.replace.morph import bounded, morph, paint, warped
from photoveil.protections.replace.stand_in import StandIn, painter
from photoveil.render.edits import Warp
from photoveil_models.nets.generator import load_generator

PUSHES = (0.9, 1.1, 1.3, 0.6)
"""How hard each try pushes a face. The generator was trained at 1."""
APART, OWN = 0.4, 0.95
"""Of the push: towards what sets the stand-in apart, and away from the owner. The second is alike in all photos."""
OWN_IN_A_CHILD = 0.7
"""The share of that second push which a child gets, as it also leads away from their age."""
MOST_STRAIN = 0.2
"""Set by eye. Beyond it noses swell and mouths stretch, and sooner in a blurred face or a child's."""
MOST_BLOTCHES = 0.0012
"""Set by eye. The generator paints blurred, shut-eyed and oddly lit faces too hard."""
MOST_HIDDEN = 0.8
_EYE_STIFFNESS, _MOUTH_STIFFNESS, _NOSE_STIFFNESS_PER_TURN = 0.85, 0.5, 2
"""How far each moves as one piece, up to 1."""
_EYE_FADE, _PART_FADE, _OBSTACLE_FADE, _COLOUR_FADE = 3.5, 4, 5, 1.2
"""In pixels: over how much a rule for an eye, another part, an obstacle, or the colours beside a feature ends."""
_TURNED, _WARP_WHEN_TURNED = 0.25, (1.15, 0.6)
"""From this turn on, the share of the warp is the first number less the second for each unit of turn."""
_LESS_STRAIN, _LESS_WARP_IF_YOUNG = 0.2, 0.15
"""The share of `MOST_STRAIN` that a blurred or young face loses, and of the warp that a young one does."""
_LESS_COLOUR_IF_YOUNG, _LESS_COLOUR_IF_TURNED, _LESS_COLOUR_IF_BLURRED, _LEAST_COLOUR = 0.7, 1.3, 0.4, 0.3
"""For each unit of those, and the share of the recolouring that always stays. All of these were set by eye."""
_BLOTCH_LEVELS = 40
"""The change of a pixel that counts as one blotch."""

generator_net = cache(load_generator)


def suits(old_face: OldFace) -> bool:
    return old_face.hidden <= MOST_HIDDEN


def _around(plane: Tensor, sigma: float) -> Tensor:
    """One on a part and near it, fading over about twice `sigma`."""
    return (3 * blur((4 * blur(plane, sigma / 2)).clamp(max=1), sigma) / 2).clamp(max=1)


def _stiff(warp: Tensor, part: Tensor, share: float = 1) -> Tensor:
    """The part moves as one piece."""
    return warp.lerp((warp * part).sum((2, 3), keepdim=True) / (part.sum() + 1e-3), share * part)


def _strain(warp: Tensor, where: Tensor) -> Tensor:
    """By what share the most stretched parts are stretched."""
    squares = (warp.diff(dim=2)[..., 1:].square() + warp.diff(dim=3)[..., 1:, :].square()).sum(1, keepdim=True)
    return ((squares**3 * where[..., 1:, 1:]).sum((2, 3), keepdim=True) / (where.sum() + 1)) ** (1 / 6)


def _kept_natural(old_face: OldFace, changes: Tensor) -> Tensor:
    """Irises stay round, teeth and frames straight, and nothing in front of the face moves or is painted on."""
    margin = [(changes.shape[-1] - CANVAS) // 2] * 4
    face, front, eyes, _, mouth, nose, _ = (F.pad(plane, margin) for plane in old_face.sight.outlines)
    warp, colours = changes.split([2, 5], 1)
    left = torch.arange(face.shape[-1], device=face.device) < face.shape[-1] / 2
    inner = (4 * blur(face, 3) - 3).clamp(0, 1)
    obstacle = (2 * front - 0.8).clamp(0, 1) * inner
    if old_face.spectacled:
        band = F.max_pool2d(eyes, (15, 21), 1, (7, 10))
        warp, obstacle = _stiff(warp, _around(band, _PART_FADE)), obstacle * (1 - _around(band, _PART_FADE))
    else:
        for side in (left, ~left):
            warp = _stiff(warp, _around(eyes * side, _EYE_FADE), _EYE_STIFFNESS)
    warp = _stiff(warp, _around(mouth, _PART_FADE), _MOUTH_STIFFNESS)
    bridge = F.max_pool2d(nose.roll(-6, 2), (15, 1), 1, (7, 0))
    warp = _stiff(warp, _around(bridge, _PART_FADE), min(1, _NOSE_STIFFNESS_PER_TURN * old_face.turn))
    warp = warp * (1 - _around(obstacle, _OBSTACLE_FADE))
    if old_face.turn > _TURNED:
        warp = warp * (_WARP_WHEN_TURNED[0] - _WARP_WHEN_TURNED[1] * old_face.turn)
    bare = blur(inner * (1 - front), 1.5) * (1 - _around(eyes + mouth, _COLOUR_FADE))
    most_strain = MOST_STRAIN * (1 - _LESS_STRAIN * max(old_face.blur, old_face.youth))
    warp = warp * (most_strain / _strain(warp, inner)).clamp(max=1) * (1 - _LESS_WARP_IF_YOUNG * old_face.youth)
    share = min(
        1 - _LESS_COLOUR_IF_YOUNG * old_face.youth,
        _LESS_COLOUR_IF_TURNED * (1 - old_face.turn),
        1 - _LESS_COLOUR_IF_BLURRED * old_face.blur,
    )
    return torch.cat([warp, colours * bare * max(_LEAST_COLOUR, share)], 1)


def _without_blotches(canvas: Tensor, morphs: Tensor) -> Tensor:
    offset, warp, gains = morphs.split([1, 2, 4], 1)
    moved = warped(canvas, warp)
    blotches = ((paint(moved, morphs).clamp(0, 255) - moved) / _BLOTCH_LEVELS).pow(4).mean((1, 2, 3))
    share = (MOST_BLOTCHES / blotches).clamp(max=1).pow(1 / 4).view(-1, 1, 1, 1)
    return torch.cat([share * offset, warp, share * gains], 1)


def tries(old_face: OldFace, stand_in: StandIn) -> tuple[Tensor, Tensor]:
    """For each push, with a choice of identity each: the planes for `edit`, and the canvas that they give."""
    net, count = generator_net(old_face.wide.device), len(PUSHES)
    maps, own = net.encode(centre(old_face.wide))
    nobody = F.normalize(painter(own.device).embedding(stand_in.identities))
    shifts = own.new_tensor(PUSHES)[:, None] * (
        nobody + APART * F.normalize(stand_in.strangers) - OWN * (OWN_IN_A_CHILD if old_face.child else 1) * own
    )
    planes = net([each.repeat_interleave(count, 0) for each in maps], shifts, stand_in.flips.expand(count, -1))
    if old_face.grey:
        planes[:, -2:] = 0
    canvas = old_face.wide.expand(count, -1, -1, -1)
    morphs = _without_blotches(canvas, morph(_kept_natural(old_face, bounded(planes, canvas.shape[-1])), canvas))
    return morphs, centre(paint(warped(canvas, morphs[:, 1:3]), morphs).clamp(0, 255), CANVAS)


def edit(pixels: np.ndarray, face: Face, planes: Tensor) -> Warp:
    """`paint`, as what it adds to black and what it adds for each level of colour and of brightness."""
    _, shift, brightness, colour, _ = planes.cpu().split([1, 2, 1, 1, 2])
    added = paint(planes.new_zeros(3, *planes.shape[1:]), planes).cpu()
    return Warp(face, shift.numpy(), added.numpy(), gain=colour.numpy(), luma_gain=(brightness - colour).numpy())
