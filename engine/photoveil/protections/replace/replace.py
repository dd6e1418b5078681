"""Replace each face with a composite of other people's that keeps its looks."""

from collections.abc import Iterable
from dataclasses import replace

import torch

from photoveil.find.plan import Target
from photoveil.options import Options, Person
from photoveil.protections.appearance import blur_of
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.contract import Change, Scene
from photoveil.protections.replace import finishing, moles
from photoveil.protections.replace.compositing import NewFace, composite
from photoveil.protections.replace.library import library
from photoveil.protections.replace.looks import worst_fault
from photoveil.protections.replace.measures import measure
from photoveil.protections.replace.old_face import OldFace
from photoveil.protections.replace.perturbation import perturb
from photoveil.protections.replace.stand_in import StandIn, population, stand_ins
from photoveil.protections.replace.steering import steered
from photoveil.report import AttributeReport
from photoveil.runtime.model_set import ModelSet

MOST_TURN, MOST_HIDDEN, MOST_DOUBT, MOST_MISFIT = 0.88, 0.6, 2.2, 1.2
"""Set by eye. Beyond these a composite does not sit on the face."""
MOST_UNSURE = 0.11
"""Beyond this, a hand over the nose or the mouth might be half drawn over."""
COMMON = 0.4, 0.9
"""As `Attack.leaving_common` takes it."""


def attribute_privacy(options: Options) -> AttributeReport:
    """k is also no more than the people in any one composite, so that it holds for the new faces' pixels."""
    report = measure(population(), options)
    return replace(report, k_anonymity=min(report.k_anonymity, int(library().people.min())))


def suits(old_face: OldFace) -> bool:
    in_view = old_face.hidden <= MOST_HIDDEN and old_face.front.unsure <= MOST_UNSURE and not old_face.washed_out
    return in_view and abs(old_face.turn) <= MOST_TURN and old_face.doubt <= MOST_DOUBT


def from_owner(before: Canvases, old_face: OldFace, person: Person | None, models: ModelSet, seed: int) -> Attack:
    before, generator = before.as_soft_as(blur_of(before.pixels)), torch.Generator().manual_seed(seed)
    attack = Attack.against(models.in_role("cloak"), before, generator).knowing([person])
    return attack.leaving_common(old_face.youth, COMMON)


def new_face(old_face: OldFace, choices: Iterable[StandIn]) -> NewFace | None:
    """Of the first stand-in that comes out with no fault."""
    for stand_in in choices if suits(old_face) else ():
        if (first := composite(old_face, stand_in)).misfit <= MOST_MISFIT:
            new = composite(old_face, steered(old_face, first))
            new = finishing.finished(old_face, new) if finishing.suits(old_face) else new
            if worst_fault(old_face, new.sight, stand_in.flips) <= 1:
                return new
    return None


def replace_face(scene: Scene, target: Target) -> Change:
    """It has no edits where every try would spoil the face."""
    assert scene.still
    face, pixels, seed = target.face, scene.still.pixels, scene.still.photo_seed
    old_face = OldFace.cut(pixels, face)
    if not (new := new_face(old_face, stand_ins(old_face, target.person, scene.options, seed))):
        return Change()
    before = Canvases.cut(pixels, [face], torch.device(scene.models.device), scene.sure_faces)
    owner = from_owner(before, old_face, target.likeliest, scene.models, seed)
    perturbation = perturb(owner, new, old_face, target, scene.still)
    return Change((moles.find(pixels, face, old_face), new.edit(face), warp_of(face, perturbation)), "composite")
