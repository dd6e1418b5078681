"""Replace each face with a natural one that is nobody's, in the best way that keeps its looks."""

from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import SIDE, Face, crop
from photoveil.find.plan import Target
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options
from photoveil.protections.appearance import OldFace, Sight
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.contract import Change, Scene
from photoveil.protections.replace import drawing, moles, warping
from photoveil.protections.replace.looks import worst_fault
from photoveil.protections.replace.measures import measure
from photoveil.protections.replace.morph import REACH
from photoveil.protections.replace.perturbation import perturb
from photoveil.protections.replace.stand_in import NewFace, StandIn, population, stand_in
from photoveil.render.edits import Warp
from photoveil.report import AttributeReport, Method

FAR_ENOUGH = 0.2
"""The cosine to its owner below which a new face is no better."""
_SHARPNESS, _COST_OF_FAULTS = 20, 0.25
"""How sharply the likeness stops counting there, and what a fault at its limit costs beside it."""


class Way(Protocol):
    def suits(self, old_face: OldFace) -> bool: ...

    def tries(self, old_face: OldFace, stand_in: StandIn) -> tuple[Tensor, Tensor]: ...

    def edit(self, pixels: np.ndarray, face: Face, planes: Tensor) -> Warp: ...


WAYS = cast(dict[Method, Way], {"drawn": drawing, "warped": warping})
"""In the order in which they are tried."""


def attribute_privacy(options: Options) -> AttributeReport:
    return measure(population(), options)


def appearance_of(pixels: np.ndarray, face: Face, device: torch.device) -> OldFace:
    return OldFace(to_tensor(crop(pixels, face, REACH, SIDE / REACH)).to(device), abs(face.step))


def new_face(old_face: OldFace, wanted: StandIn) -> NewFace | None:
    """The best try of the first way that has one with no fault. Failing that, the same for a plainer stand-in."""
    ways = [(method, way) for method, way in WAYS.items() if way.suits(old_face)]
    for asked in wanted, wanted.plainer():
        for method, way in ways:
            planes, canvas = way.tries(old_face, asked)
            new = Sight.of(canvas)
            worst = worst_fault(old_face, new, asked.flips)
            likeness = (new.reading.embeddings * old_face.sight.reading.embeddings).sum(1)
            cost = F.softplus(likeness - FAR_ENOUGH, _SHARPNESS) + _COST_OF_FAULTS * worst
            best = cost.masked_fill(worst > 1, torch.inf).argmin()
            if worst[best] <= 1:
                return NewFace(
                    method, planes[best], canvas[best], asked.strangers.expand(len(planes), -1)[best], asked.flips
                )
    return None


def replace_face(scene: Scene, target: Target) -> Change:
    """It has no edits where every way would spoil the face."""
    assert scene.still
    face, pixels, device = target.face, scene.still.pixels, torch.device(scene.models.device)
    old_face = appearance_of(pixels, face, device)
    if not (new := new_face(old_face, stand_in(old_face, target.person, scene.options, scene.still.photo_seed))):
        return Change()
    warp = WAYS[new.method].edit(pixels, face, new.planes)
    perturbation = perturb(Canvases.cut(pixels, [face], device), new, old_face, warp, target, scene)
    return Change((moles.find(pixels, face, old_face), warp, warp_of(face, perturbation)), new.method)
