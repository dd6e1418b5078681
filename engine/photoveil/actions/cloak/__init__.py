"""APF: a faint change that moves a face away from its owner in a recogniser's eyes."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from photoveil.actions.cloak.batches import cloak_all
from photoveil.actions.cloak.search import EFFORTS
from photoveil.actions.cloak.wear import wear
from photoveil.actions.contract import Evidence, Finding, Paint, Scene, verdict_on, where_it_matters
from photoveil.options import FaceAction
from photoveil.regions.plan import Target

SMALL_IN_FRAME = 0.07
"""A face narrower than this share of the frame's longer side is no main subject."""
LEAST_DOSE = 0.6
"""Beyond this it is the file's format that costs the SSIM, such as a GIF's palette, and a fainter cloak is no cure."""


def _wearing(target: Target, cloak: Tensor) -> Paint:
    return lambda frame, dose: wear(frame.pixels, target.face, cloak * dose)


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint | None]:
    return where_it_matters(targets, lambda faces: list(map(_wearing, faces, cloak_all(scene, faces))))


def _fallback(evidence: Evidence) -> FaceAction:
    asked = evidence.options.fallback
    if asked == "auto":
        return "soften" if evidence.target.width < SMALL_IN_FRAME * max(evidence.frame_shape) else "keep"
    return "keep" if asked == "none" else asked


def verify(evidence: Evidence) -> Finding:
    """A cloak that failed is taken off, and one that shows more than its strength allows is made fainter."""
    target, effort = evidence.target, EFFORTS[evidence.options.strength]
    verdict = verdict_on(target, recognisable=evidence.chance > effort.most_chance)
    if verdict == "negligible":
        return Finding(verdict)
    if verdict != "hidden":
        return Finding(verdict, replace(target, action=_fallback(evidence), dose=1))
    if evidence.ssim < effort.floor and target.dose > LEAST_DOSE:
        dose = target.dose * 0.96 * ((1 - effort.floor) / (1 - evidence.ssim)) ** 0.6
        return Finding(verdict, replace(target, dose=max(dose, LEAST_DOSE)))
    return Finding(verdict)
