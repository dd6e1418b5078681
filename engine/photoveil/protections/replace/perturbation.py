"""The last stage: a universal perturbation on the new face, refined while the judge would still find its owner."""

from dataclasses import replace
from functools import cache, partial

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS, TEMPLATE, Face
from photoveil.find.plan import Target
from photoveil.optimize.visibility import blur
from photoveil.options import Strength
from photoveil.protections.appearance import centre
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases, around, warp_of
from photoveil.protections.cloak.look import Look
from photoveil.protections.contract import Still
from photoveil.protections.replace.compositing import NewFace
from photoveil.protections.replace.old_face import OldFace
from photoveil.protections.replace.steering import previewer
from photoveil.protections.replace.variations import variations
from photoveil.render.edits import Edit
from photoveil_models.catalogue import weights_for
from photoveil_models.recognisers import Recogniser

ROUNDS = (0.006, 8, 1.5), (0.012, 5, 0.9), (0.02, 5, 0.4)
"""Each round's loss of face SSIM against the new face, its steps, and its pull along the face's `_own_ways`, where 1
equals the push from the owner. The pull keeps two photos of a person apart."""
_FROM_THE_USUAL = 0.6
"""Beside the pull. More keeps two photos further apart, but a face that is far from the average looks odd."""
_LESS_FOR_A_CHILD = 0.8
"""Of the pull. Children are so alike to a recogniser that hiding one takes the whole budget."""
STRANGER, _EASING = -0.38, 0.15
"""The likeness to the owner that is aimed at, and within how much of it the push eases off.

The nets of the loss overrate their own success, so this is about where other recognisers see a stranger. Below it the
push turns round, as a face that is strikingly unlike one person points to them too.
"""
ENOUGH: dict[Strength, float] = {"light": 0.1, "balanced": 0.05, "strong": 0.02}
"""The chance of being found that ends the rounds."""
ENOUGH_FOR_A_CHILD = 0.1
_TURNED, _LESS_PER_TURN = 0.3, 2
"""From this turn on, each further unit divides the budget by this much more. A whole one would bend a profile."""
_ON_THE_NOSE, _ON_THE_BROWS = 0.8, 0.75
"""The share of its bounds that it loses on the nose, which it would sharpen, and of its shading on the brows."""


@cache
def universal(device: torch.device) -> Tensor:
    """In a cloak's parameters, of which it uses only the shading."""
    return load_file(weights_for("universal"))["v"].to(device)


def _edits(new: NewFace, cloak: Tensor, face: Face) -> list[Edit]:
    return [new.edit(face), warp_of(face, cloak)]


def _sparing_features(canvases: Canvases, brows: Tensor) -> Canvases:
    allowed = canvases.allowed * (1 - _ON_THE_NOSE * around(TEMPLATE[2:3] - 4j, 14, 16, brows.device))
    allowed[:, :, 0] *= 1 - _ON_THE_BROWS * (3 * blur(brows, 3)).clamp(max=1)
    return replace(canvases, allowed=allowed)


def _push(owner: Attack, image: Tensor) -> float:
    """From 1 down to -1, where the new face is less like its owner than a stranger is."""
    strongest = max(owner.identities, key=lambda recogniser: recogniser.card.turns)
    likeness = float(owner.canvases.seen_by(strongest, image)[0] @ owner.identities[strongest][0])
    return min(1, max(-1, (likeness - STRANGER) / _EASING))


def _own_ways(owner: Attack, new: NewFace) -> dict[Recogniser, Tensor]:
    """Away from the face that all photos of its owner would get, and further the way that chance took this one.

    Neither leads to the owner or from them.
    """
    canvases, ways = owner.canvases, {}
    without_chance = previewer(new)(*variations().change(-new.stand_in.by_chance))
    both = torch.cat([without_chance.to(canvases.pixels), canvases.pixels])
    for recogniser, identity in owner.identities.items():
        usual, own = (canvases.seen_by(recogniser, image[None]) for image in both)
        way = F.normalize(own - usual * (own * usual).sum()) - _FROM_THE_USUAL * usual
        ways[recogniser] = way - identity * (way * identity).sum()
    return ways


def perturb(owner: Attack, new: NewFace, old_face: OldFace, target: Target, still: Still) -> Tensor:
    """The perturbation of one face, as `Canvases.cloaks` gives it. It keeps off what a cloak has to."""
    device = owner.canvases.pixels.device
    look = Look.seen_in(new.sight).to(device)
    after = look.limiting(replace(owner.canvases, pixels=centre(new.wide, CANVAS).to(device)))
    after = _sparing_features(after, look.brows)
    owner, parameters = replace(owner, canvases=after), universal(device)[None]
    preview, ways, done = still.preview_of(target), _own_ways(owner, new), 0
    enough = ENOUGH_FOR_A_CHILD if old_face.child else ENOUGH[target.strength]
    for loss, steps, pull in ROUNDS:
        loss /= 1 + old_face.youth / 2 + _LESS_PER_TURN * max(0, abs(old_face.turn) - _TURNED)
        push, pull = _push(owner, after.wearing(parameters)), pull * (1 - _LESS_FOR_A_CHILD * old_face.youth)
        attack = replace(owner, identities={r: F.normalize(push * owner.identities[r] - pull * ways[r]) for r in ways})
        parameters = attack.iterate(parameters, 1 - loss, steps, done=done, penalty=look.penalty)
        planes, done = after.cloaks(parameters)[0], done + steps
        if preview(partial(_edits, new, planes)) <= enough:
            break
    return planes
