"""Replace the faces of a frame with natural ones that are nobody's."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from photoveil.actions.anonymize.measures import measure
from photoveil.actions.anonymize.morph import REACH, paint
from photoveil.actions.anonymize.perturbation import perturb
from photoveil.actions.anonymize.synthesis import FAR_ENOUGH, FAR_ENOUGH_CLOSE_UP, choose_flips, draw, population
from photoveil.actions.cloak.canvas import Canvases
from photoveil.actions.cloak.wear import wear
from photoveil.actions.contract import Paint, Scene
from photoveil.imaging import Frame
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options
from photoveil.regions.align import SIDE, Face, crop
from photoveil.regions.detect import find_again
from photoveil.regions.plan import Target
from photoveil.report import AttributeReport
from photoveil.runtime.model_set import ModelSet

CLOSE_UP_SCALE = 3.5
_AT_ONCE = 8


def attribute_privacy(options: Options) -> AttributeReport:
    return measure(population(), options)


def redraw(
    pixels: np.ndarray, faces: Sequence[Face], models: ModelSet, options: Options, randomness: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The first three stages, in place. Of the morphs and flips, the latter are as sensitive as the attributes."""
    canvas = to_tensor(np.stack([crop(pixels, face, REACH, SIDE / REACH) for face in faces])).to(models.device)
    flips = choose_flips(canvas, options, randomness)
    far_enough = [FAR_ENOUGH_CLOSE_UP if abs(face.step) > CLOSE_UP_SCALE else FAR_ENOUGH for face in faces]
    morphs = draw(canvas, flips, randomness, canvas.new_tensor(far_enough))
    for face, morph in zip(faces, morphs, strict=True):
        wear(pixels, face, morph, paint)
    return morphs, flips


def _wearing(face: Face, morph: Tensor, moved: Face, perturbation: Tensor) -> Paint:
    def put_on(frame: Frame, _dose: float) -> None:
        wear(frame.pixels, face, morph, paint)
        wear(frame.pixels, moved, perturbation)

    return put_on


def replace_faces(scene: Scene, targets: Sequence[Target]) -> list[Paint]:
    """The frames of an animation share a seed, so that a new face lasts from one to the next."""
    models, options, pixels = scene.models, scene.options, scene.pixels.copy()
    drawing, perturbing = (torch.Generator().manual_seed(scene.seed) for _ in range(2))
    paints: list[Paint] = []
    for first in range(0, len(targets), _AT_ONCE):
        scene.progress(first / len(targets))
        batch = targets[first : first + _AT_ONCE]
        faces = [target.face for target in batch]
        before = Canvases.cut(scene.pixels, faces, models.device)
        morphs, _ = redraw(pixels, faces, models, options, drawing)
        moved = [find_again(models.detector, pixels, face) for face in faces]
        after, people = Canvases.cut(pixels, moved, models.device), [target.person for target in batch]
        perturbations = perturb(before, after, people, models, options.strength, perturbing)
        paints += map(_wearing, faces, morphs, moved, perturbations)
    return paints
