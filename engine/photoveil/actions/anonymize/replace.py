"""Replace the faces of a frame with natural ones that are nobody's."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from photoveil.actions.anonymize.measures import measure
from photoveil.actions.anonymize.morph import REACH, paint
from photoveil.actions.anonymize.perturbation import perturb
from photoveil.actions.anonymize.synthesis import FAR_ENOUGH, FAR_ENOUGH_CLOSE_UP, choose_flips, draw, population
from photoveil.actions.cloak.canvas import Canvases
from photoveil.actions.cloak.search import CLOSE_UP_SCALE
from photoveil.actions.cloak.wear import wear
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options
from photoveil.regions.align import SIDE, Face, crop
from photoveil.regions.detect import find_again
from photoveil.regions.plan import Target
from photoveil.report import AttributeReport
from photoveil.runtime.model_set import ModelSet

_AT_ONCE = 8


def attribute_privacy(options: Options) -> AttributeReport:
    return measure(population(), options)


def redraw(
    pixels: np.ndarray, faces: Sequence[Face], models: ModelSet, options: Options, randomness: torch.Generator
) -> torch.Tensor:
    """The first three stages, in place. It returns the flips, which are as sensitive as the attributes."""
    canvas = to_tensor(np.stack([crop(pixels, face, REACH, SIDE / REACH) for face in faces])).to(models.device)
    flips = choose_flips(canvas, options, randomness)
    far_enough = [FAR_ENOUGH_CLOSE_UP if abs(face.step) > CLOSE_UP_SCALE else FAR_ENOUGH for face in faces]
    for face, morph in zip(faces, draw(canvas, flips, randomness, canvas.new_tensor(far_enough)), strict=True):
        wear(pixels, face, morph, paint)
    return flips


def replace_faces(
    pixels: np.ndarray,
    targets: Sequence[Target],
    models: ModelSet,
    options: Options,
    seed: int,
    progress: Callable[[float], None],
) -> None:
    """In place. The frames of an animation share a seed, so that a new face lasts from one to the next."""
    drawing, perturbing = (torch.Generator().manual_seed(seed) for _ in range(2))
    for first in range(0, len(targets), _AT_ONCE):
        progress(first / len(targets))
        batch = targets[first : first + _AT_ONCE]
        faces = [target.face for target in batch]
        before = Canvases.cut(pixels, faces, models.device)
        redraw(pixels, faces, models, options, drawing)
        faces = [find_again(models.detector, pixels, face) for face in faces]
        after, people = Canvases.cut(pixels, faces, models.device), [target.person for target in batch]
        perturbations = perturb(before, after, people, models, options.strength, perturbing)
        for face, perturbation in zip(faces, perturbations, strict=True):
            wear(pixels, face, perturbation)
