"""The last stage: a universal perturbation on the new face, refined while the judge would still find its owner."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from photoveil.find.plan import Target
from photoveil.options import Strength
from photoveil.protections.appearance import OldFace, Sight, blur_of
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.contract import Scene
from photoveil.protections.replace.looks import worst_fault
from photoveil.protections.replace.stand_in import NewFace
from photoveil.render.edits import Warp
from photoveil.runtime.model_set import probe
from photoveil_models.catalogue import weights_for

ROUNDS = (0.012, 9), (0.024, 6), (0.04, 6)
"""Each round's loss of face SSIM against the new face, and its steps."""
ENOUGH: dict[Strength, float] = {"light": 0.08, "balanced": 0.02, "strong": 0.005}
"""The chance of being found that ends the rounds."""
ENOUGH_FOR_A_CHILD = 0.08
PULL = 1.4
"""Towards the stand-in, where 1 equals the push from the owner."""
COMMON = 0.4, 0.9
"""How much of what an adult, and a child, shares with look-alikes is left out of the push. That keeps their age."""
_MOST_FAULT = 1.4
_TURNED, _LESS_PER_TURN = 0.3, 3
"""From this turn on, each further unit divides the budget by this much more. A whole one would bend a profile."""
_LEAST_SINGULAR = 0.02
"""A direction in which the kinds of face vary by less than this share of the largest is noise."""


@cache
def universal(device: torch.device) -> Tensor:
    """In a cloak's parameters, of which it uses only the shading."""
    return load_file(weights_for("universal"))["v"].to(device)


@cache
def _to_blend() -> Tensor:
    """From the stand-in's embedding, which is in the probe's space, to the nearest blend of the kinds of face."""
    kinds = probe().kinds
    assert kinds is not None
    return torch.from_numpy(np.linalg.pinv(kinds, rtol=_LEAST_SINGULAR))


def _attack(before: Canvases, new: NewFace, old_face: OldFace, target: Target, scene: Scene, seed: int) -> Attack:
    attack = Attack.against(scene.models.in_role("cloak"), before, torch.Generator().manual_seed(seed))
    attack = attack.knowing([target.person]).leaving_common(COMMON[0] + old_face.youth * (COMMON[1] - COMMON[0]))
    after = replace(before.as_soft_as(blur_of(old_face.sight.canvas)), pixels=new.canvas[None])
    return replace(attack.towards(new.stranger[None].cpu() @ _to_blend(), PULL), canvases=after)


def perturb(before: Canvases, new: NewFace, old_face: OldFace, warp: Warp, target: Target, scene: Scene) -> Tensor:
    """The perturbation of one face, as `Canvases.cloaks` gives it. A round that spoils the face's looks is halved."""
    assert scene.still
    attack = _attack(before, new, old_face, target, scene, scene.still.photo_seed)
    after, parameters, preview = attack.canvases, universal(before.pixels.device)[None], scene.still.preview_of(target)
    enough = ENOUGH_FOR_A_CHILD if old_face.child else ENOUGH[target.strength]
    for loss, steps in ROUNDS:
        loss /= 1 + old_face.youth + _LESS_PER_TURN * max(0, old_face.turn - _TURNED)
        parameters = attack.iterate(parameters, 1 - loss, steps)
        if worst_fault(old_face, Sight.of(after.wearing(parameters)), new.flips) > _MOST_FAULT:
            return after.cloaks(attack.fit(parameters, 1 - loss / 2))[0]
        planes = after.cloaks(parameters)[0]
        if preview(lambda face, planes=planes: [replace(warp, face=face), warp_of(face, planes)]) <= enough:  # type: ignore[misc]
            break
    return planes
