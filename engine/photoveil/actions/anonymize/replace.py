"""Replace each face with a natural one that is nobody's, in the best way that keeps its looks."""

from dataclasses import dataclass, replace
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.actions.anonymize import drawing, moles, warping
from photoveil.actions.anonymize.looks import worst_fault
from photoveil.actions.anonymize.measures import measure
from photoveil.actions.anonymize.morph import REACH
from photoveil.actions.anonymize.perturbation import perturb
from photoveil.actions.anonymize.sitter import Sight, Sitter
from photoveil.actions.anonymize.stand_in import NewFace, StandIn, population, stand_in
from photoveil.actions.cloak.canvas import Canvases
from photoveil.actions.cloak.wear import wear
from photoveil.actions.contract import Scene
from photoveil.imaging import Frame
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options
from photoveil.regions.align import SIDE, Face, crop
from photoveil.regions.plan import Target
from photoveil.report import AttributeReport, Method

FAR_ENOUGH = 0.2
"""The cosine to its owner below which a new face is no better."""


class Way(Protocol):
    def suits(self, sitter: Sitter) -> bool: ...

    def tries(self, sitter: Sitter, stand_in: StandIn) -> tuple[Tensor, Tensor]: ...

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


def sitter_of(pixels: np.ndarray, face: Face, device: torch.device) -> Sitter:
    return Sitter(to_tensor(crop(pixels, face, REACH, SIDE / REACH)).to(device), abs(face.step))


def new_face(sitter: Sitter, wanted: StandIn) -> NewFace | None:
    """The best try of the first way that has one with no fault. The last hope is to leave the attributes alone."""
    ways = [(method, way) for method, way in WAYS.items() if way.suits(sitter)]
    for asked in wanted, replace(wanted, flips=0 * wanted.flips, strangers=-wanted.strangers):
        for method, way in ways:
            planes, canvas = way.tries(sitter, asked)
            new = Sight.of(canvas)
            worst = worst_fault(sitter, new, asked.flips)
            likeness = (new.reading.embeddings * sitter.sight.reading.embeddings).sum(1)
            best = (F.softplus(likeness - FAR_ENOUGH, 20) + 0.25 * worst + 9 * (worst > 1)).argmin()
            if worst[best] <= 1:
                return NewFace(method, planes[best], canvas[best], asked.strangers[best], asked.flips)
    return None


def replace_face(scene: Scene, target: Target) -> Replacement | None:
    """None where every way would spoil it."""
    face, models = target.face, scene.models
    sitter = sitter_of(scene.pixels, face, models.device)
    wanted = stand_in(sitter, target.person, scene.options, scene.photo_seed)
    if not (new := new_face(sitter, wanted)):
        return None
    before = Canvases.cut(scene.pixels, [face], models.device)
    perturbation = perturb(before, new, sitter, target.person, scene)
    return Replacement(new.method, face, new.planes, perturbation, moles.find(scene.pixels, face, sitter))
