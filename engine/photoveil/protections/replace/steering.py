"""Vary a stand-in until its flipped attributes are read in it, and it has its owner's age, sex and smile."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS
from photoveil.protections.appearance import centre, observer
from photoveil.protections.replace.compositing import NewFace
from photoveil.protections.replace.mesh import BLACK, mesher, read_at
from photoveil.protections.replace.old_face import MARGIN, OldFace
from photoveil.protections.replace.reshaping import places
from photoveil.protections.replace.selection import DRAWN_COLUMNS
from photoveil.protections.replace.stand_in import CPU, StandIn
from photoveil.protections.replace.variations import variations
from photoveil_models.nets.attribute import DRAWN, NAMES, Reading
from photoveil_models.nets.mesh import POINTS

STEPS, _MOMENTUM, _RATE = 4, 0.3, 0.45
_FLIPS_REACH, _KEPT_REACH, _PERSONAL_REACH = 1.4, {"Young": 1.5, "Smiling": 1.0}, 0.6
"""How far it may go along a flipped attribute's way, those that keep the age and the smile, and each of the rest."""
_SHORTER_FLIPS = {"Big_Lips": 0.2}
"""The reader seldom sees these, so the steps would go on until the lips are a caricature."""
_FLIPS_WEIGHT, _PLAINLY, _KEPT_WEIGHT = 0.35, 2.0, 0.6
"""Of a flipped attribute's logit that is short of the second number, and of a kept one's drift."""
_KEPT = [NAMES.index(name) for name in ("Young", "Male", "Smiling", "Mustache")]
_CONTENT = 0.02
"""A slope under this moves a way by less than its whole step, so a face that is right already stays as it is."""
_CELLS, _POINTS_REACH, _STILL = 32, 3.0, 0.02
"""Of the preview's warp: its grid, the pixels over which a point pulls, and how soon it fades beyond the mesh."""


def previewer(new: NewFace) -> Callable[[Tensor, Tensor], Tensor]:
    """From a further `Variations.change` to about the canvas that it would give. It is quick, and has a gradient."""
    squares = torch.cdist(places(_CELLS).flatten(0, 1), new.points).square()
    nearness = 1 / (1 + squares / _POINTS_REACH**2) ** 3
    shares = nearness / (nearness.sum(1, keepdim=True) + _STILL**2)
    lifted, rest = new.wide + BLACK, places()[None, MARGIN:-MARGIN, MARGIN:-MARGIN]

    def preview(flat: Tensor, blends: Tensor) -> Tensor:
        shading = read_at(flat[None], new.in_flat, "bilinear")
        shift = (shares @ (blends @ mesher(CPU).axes).view(POINTS, 2)).T.view(1, 2, _CELLS, _CELLS)
        shift = centre(F.interpolate(shift, lifted.shape[-1], mode="bilinear"), CANVAS)
        return read_at(lifted * (shading * new.opacity).exp(), rest - shift.permute(0, 2, 3, 1), "bilinear") - BLACK

    return preview


def _kept(reading: Reading) -> Tensor:
    return (torch.cat([reading.logits[0, _KEPT], reading.child]) / 4).tanh()


def _unmet(old_face: OldFace, canvas: Tensor, flips: Tensor) -> Tensor:
    reading, flipped = observer(CPU)(centre(canvas)), torch.zeros(len(NAMES))
    flipped[DRAWN_COLUMNS] = flips[0]
    short = (flipped.abs() * F.softplus(_PLAINLY - flipped * reading.logits[0], 2)).sum()
    drift = (_kept(reading) - _kept(old_face.sight.reading)) * F.pad(flipped[_KEPT] == 0, (0, 1), value=True)
    return _FLIPS_WEIGHT * short + _KEPT_WEIGHT * drift.square().sum()


def _limits(old_face: OldFace, stand_in: StandIn) -> Tensor:
    """An attribute's way is taken only to flip it, or to keep the age and the smile. All ways are adults'."""
    reach = torch.tensor([_SHORTER_FLIPS.get(name, _FLIPS_REACH) for name in DRAWN])
    flips = reach * stand_in.flips[0].abs() * stand_in.boldness
    kept = torch.tensor([_KEPT_REACH.get(name, 0.0) for name in DRAWN]) * (1 - old_face.youth)
    personal = _PERSONAL_REACH * stand_in.boldness * (1 - old_face.youth)
    return F.pad(kept.maximum(flips), (0, len(variations()) - len(DRAWN)), value=personal)


def steered(old_face: OldFace, new: NewFace) -> StandIn:
    """By Adam's steps, so that a way that shows little is used as much as one that shows more."""
    preview, stand_in = previewer(new), new.stand_in
    limits = _limits(old_face, stand_in)
    further, velocity, squares = torch.zeros(3, len(limits))
    for step in range(STEPS):
        with torch.enable_grad():
            further = further.detach().requires_grad_()
            canvas = preview(*variations().change(further))
            (slope,) = torch.autograd.grad(_unmet(old_face, canvas, stand_in.flips), further)
        velocity, squares = velocity.lerp(slope, 1 - _MOMENTUM), squares.lerp(slope.square(), 1 / (step + 1))
        move = velocity / (1 - _MOMENTUM ** (step + 1)) / (squares.sqrt() + _CONTENT)
        further = (further.detach() - _RATE * limits * move).clamp(-limits, limits)
    return replace(stand_in, amounts=stand_in.amounts + further)
