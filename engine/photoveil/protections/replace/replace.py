"""Replace each face with a natural one that is nobody's, in the best way that keeps its looks."""

from dataclasses import dataclass, replace
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import SIDE, Face, crop
from photoveil.find.plan import Target
from photoveil.media.image import Frame
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options
from photoveil.protections.appearance import OldFace, Sight
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.wear import wear
from photoveil.protections.contract import Scene
from photoveil.protections.replace import drawing, moles, warping
from photoveil.protections.replace.looks import worst_fault
from photoveil.protections.replace.measures import measure
from photoveil.protections.replace.morph import REACH
from photoveil.protections.replace.perturbation import perturb
from photoveil.protections.replace.stand_in import NewFace, StandIn, population, stand_in
from photoveil.report import AttributeReport, Method

FAR_ENOUGH = 0.2
"""The cosine to its owner below which a new face is no better."""


class Way(Protocol):
    def suits(self, old_face: OldFace) -> bool: ...

    def tries(self, old_face: OldFace, stand_in: StandIn) -> tuple[Tensor, Tensor]: ...

    def put_on(self, pixels: np.ndarray, face: Face, planes: Tensor) -> None: ...


WAYS = cast(dict[Method, Way], {"drawn": drawing, "warped": warping})
"""In the order in which they are tried."""


@dataclass(frozen=True)
class Replacement:
    """A `Paint`."""

    method: Method
    face: Face
    planes: Tensor
    perturbation: Tensor
    moles: list[complex]

    def __call__(self, frame: Frame, _dose: float) -> None:
        moles.remove(frame.pixels, self.face, self.moles)
        WAYS[self.method].put_on(frame.pixels, self.face, self.planes)
        wear(frame.pixels, self.face, self.perturbation)


def attribute_privacy(options: Options) -> AttributeReport:
    return measure(population(), options)


def appearance_of(pixels: np.ndarray, face: Face, device: torch.device) -> OldFace:
    return OldFace(to_tensor(crop(pixels, face, REACH, SIDE / REACH)).to(device), abs(face.step))


def new_face(old_face: OldFace, wanted: StandIn) -> NewFace | None:
    """The best try of the first way that has one with no fault. The last hope is to leave the attributes alone."""
    ways = [(method, way) for method, way in WAYS.items() if way.suits(old_face)]
    for asked in wanted, replace(wanted, flips=0 * wanted.flips, strangers=-wanted.strangers):
        for method, way in ways:
            planes, canvas = way.tries(old_face, asked)
            new = Sight.of(canvas)
            worst = worst_fault(old_face, new, asked.flips)
            likeness = (new.reading.embeddings * old_face.sight.reading.embeddings).sum(1)
            best = (F.softplus(likeness - FAR_ENOUGH, 20) + 0.25 * worst + 9 * (worst > 1)).argmin()
            if worst[best] <= 1:
                return NewFace(method, planes[best], canvas[best], asked.strangers[best], asked.flips)
    return None


def replace_face(scene: Scene, target: Target) -> Replacement | None:
    """None where every way would spoil it."""
    face, models = target.face, scene.models
    old_face = appearance_of(scene.pixels, face, models.device)
    wanted = stand_in(old_face, target.person, scene.options, scene.photo_seed)
    if not (new := new_face(old_face, wanted)):
        return None
    before = Canvases.cut(scene.pixels, [face], models.device)
    perturbation = perturb(before, new, old_face, target.person, scene)
    return Replacement(new.method, face, new.planes, perturbation, moles.find(scene.pixels, face, old_face))
