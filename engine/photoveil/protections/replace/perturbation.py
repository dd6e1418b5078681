"""The last stage: a universal perturbation on the new face, refined while a checker still sees its owner."""

from dataclasses import replace
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from photoveil.options import Person, Strength
from photoveil.protections.appearance import OldFace, Sight
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.search import enrol
from photoveil.protections.contract import Scene
from photoveil.protections.replace.looks import worst_fault
from photoveil.protections.replace.stand_in import NewFace
from photoveil_models.catalogue import weights_for
from photoveil_models.cohort import cohorts, look_alikes

ROUNDS = (0.012, 9, 1), (0.024, 6, 0.3), (0.04, 6, 0)
"""Each round's loss of face SSIM against the new face, its steps, and the share of the margin that ends the search."""
MARGINS: dict[Strength, float] = {"light": 0.15, "balanced": 0.28, "strong": 0.36}
"""A face has had enough rounds when it is this far below every checker's threshold. A child's needs less."""
PULL = 1.4
"""Towards the stand-in, where 1 equals the push from the owner. The push alone sends a person's photos all one way."""
COMMON = 0.4, 0.9
"""How much of what an adult, and a child, shares with look-alikes is left out of the push. That keeps their age."""
_MOST_FAULT = 1.4
_BY_BLUR = 1.0
"""The margin falls by this for each pixel of blur over 0.6. Blurred faces are all alike, and rounds scar them."""
_HALVES = {"photoveil-student-a": slice(128), "photoveil-student-b": slice(128, None)}
"""The other built-in nets learn these two's embeddings side by side."""


@cache
def universal(device: torch.device) -> Tensor:
    """In a cloak's parameters, of which it uses only the shading."""
    return load_file(weights_for("universal"))["v"].to(device)


def _attack(before: Canvases, new: NewFace, old_face: OldFace, person: Person | None, scene: Scene) -> Attack:
    attack = Attack.against(scene.models.in_role("cloak"), before, torch.Generator().manual_seed(scene.photo_seed))
    enrol(attack, [person])
    strangers, common = {}, COMMON[0] + old_face.youth * (COMMON[1] - COMMON[0])
    for net, own in attack.identities.items():
        if net.name in cohorts():
            alike = look_alikes(net.name, own)
            own.copy_(F.normalize(own - common * (own * alike).sum() * alike))
            strangers[net] = PULL * F.normalize(new.stranger[None, _HALVES.get(net.name, slice(None))])
    softness = before.softness.clamp(min=old_face.blur - 0.25)  # Marks that are sharper than their photo show.
    return replace(attack.towards(strangers), canvases=replace(before, pixels=new.canvas[None], softness=softness))


def perturb(before: Canvases, new: NewFace, old_face: OldFace, person: Person | None, scene: Scene) -> Tensor:
    """The perturbation of one face, as `Canvases.cloaks` gives it. A round that spoils the face's looks is halved."""
    attack, parameters = _attack(before, new, old_face, person, scene), universal(scene.models.device)[None]
    after, margin = attack.canvases, MARGINS[scene.options.strength] * (0.4 if old_face.child else 1)
    owners = {checker: before.seen_by(checker, before.pixels) for checker in scene.models.in_role("check")}
    for loss, steps, share in ROUNDS:
        loss /= 1 + old_face.youth + 3 * max(0, old_face.turn - 0.3)  # It would age a child, and bend a profile.
        parameters = attack.iterate(parameters, 1 - loss, steps)
        worn = after.wearing(parameters)
        if worst_fault(old_face, Sight.of(worn), new.flips) > _MOST_FAULT:
            return after.cloaks(attack.fit(parameters, 1 - loss / 2))[0]
        lead = max(float((before.seen_by(net, worn) * own).sum()) - net.threshold for net, own in owners.items())
        if lead < -share * margin + _BY_BLUR * max(0, float(after.softness) - 0.6):
            break
    return after.cloaks(parameters)[0]
