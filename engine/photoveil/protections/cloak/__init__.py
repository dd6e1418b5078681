"""APF: a faint change that moves a face away from its owner in a recogniser's eyes."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from photoveil.find.plan import Target
from photoveil.options import FaceAction
from photoveil.protections.cloak.batches import cloak_all
from photoveil.protections.cloak.search import EFFORTS
from photoveil.protections.cloak.wear import wear
from photoveil.protections.contract import Evidence, Finding, Paint, Scene, verdict_on, where_it_matters

MAIN_SUBJECT = 0.07
"""A face that is this wide, as a share of the frame's longer side, is what the photo is of."""
IN_A_GROUP, AS_THE_OTHERS = 0.035, 0.7
"""So is one from this share, in a group whose largest face it comes this near to."""
UNLIKELY = 0.25
"""A face that is less likely than this to be found is not worth softening, however little its cloak does."""
HOPELESS = 0.8
MOST_DOSE = 1.5
LEAST_DOSE = 0.6
"""Beyond this it is the file's format that costs the SSIM, such as a GIF's palette, and a fainter cloak is no cure."""


def _wearing(target: Target, cloak: Tensor) -> Paint:
    return lambda frame, dose: wear(frame.pixels, target.face, cloak * dose)


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint | None]:
    return where_it_matters(targets, lambda faces: list(map(_wearing, faces, cloak_all(scene, faces))))


def _main_subject(evidence: Evidence) -> bool:
    width, widths = evidence.target.width, [each.width for each in evidence.everyone]
    posing = len(widths) > 1 and width >= AS_THE_OTHERS * max(widths)
    return width >= (IN_A_GROUP if posing else MAIN_SUBJECT) * max(evidence.frame_shape)


def fallback(evidence: Evidence) -> FaceAction:
    asked = evidence.options.fallback
    if asked == "auto":
        return "keep" if _main_subject(evidence) else "soften"
    return "keep" if asked == "none" else asked


def verify(evidence: Evidence) -> Finding:
    """A cloak that fails gets all the change that its strength allows, and is then taken off. None keeps more."""
    target, effort, chance = evidence.target, EFFORTS[evidence.options.strength], evidence.chance
    failed = chance.now > effort.most_chance or (chance.now > UNLIKELY and chance.hardly_lower)
    verdict = verdict_on(target, recognisable=failed)
    if verdict == "negligible":
        return Finding(verdict)
    ssim = effort.ssim if evidence.ssim is None else evidence.ssim
    allowed = target.dose * 0.96 * ((1 - effort.floor) / max(1 - ssim, 1e-4)) ** 0.55
    if verdict != "hidden":
        more = replace(target, dose=min(allowed, MOST_DOSE))
        hopeful = target.dose == 1 and more.dose > 1.05 and chance.now < HOPELESS
        return Finding(verdict, more if hopeful else replace(target, action=fallback(evidence), dose=1))
    if ssim < effort.floor and target.dose > LEAST_DOSE:
        return Finding(verdict, replace(target, dose=max(allowed, LEAST_DOSE)))
    return Finding(verdict)
