"""Which faces a frame has, and what is to be done with each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.options import FaceAction, FaceChoice, Options, Person
from photoveil.regions.align import Face
from photoveil.regions.detect import find_again, find_faces, overlap
from photoveil.regions.embed import Embeddings, embed
from photoveil.regions.people import identify, with_built_in
from photoveil.runtime.model_set import ModelSet

NEGLIGIBLE_WIDTH = 10
"""Below this many pixels recognisers no longer know a face; docs/cloak.md has the measurement."""


@dataclass(frozen=True)
class Target:
    face: Face
    action: FaceAction
    embeddings: Embeddings = field(repr=False)
    """Of this one face, as it was."""
    person: Person | None = None

    @property
    def negligible(self) -> bool:
        return min(self.face.box[2:]) < NEGLIGIBLE_WIDTH


def _drawn(models: ModelSet, pixels: np.ndarray, choice: FaceChoice) -> Target:
    height, width = pixels.shape[:2]
    if not overlap(choice.box, (0, 0, width, height))[0]:
        raise PhotoveilError("bad_option", f"The box {choice.box} lies outside the photo, which is {width} x {height}.")
    face = find_again(models.detector, pixels, Face.from_box(choice.box))
    return Target(face, choice.action, embed(models, pixels, [face]))


def plan(models: ModelSet, pixels: np.ndarray, options: Options, choices: Sequence[FaceChoice]) -> list[Target]:
    """A choice for a face comes first, then its enrolled owner's action, then the options."""
    faces = find_faces(models.detector, pixels, eager=options.detection == "eager")
    known = with_built_in(models) if options.people else models
    embeddings, targets = embed(known, pixels, faces), []
    for row, (face, owner) in enumerate(zip(faces, identify(known, embeddings, options.people), strict=True)):
        own = {r.name: embeddings[r.name][row : row + 1] for r in models.recognisers}
        targets.append(Target(face, owner.action if owner else options.faces, own, owner))
    for choice in choices:
        shares = [overlap(choice.box, face.box)[1] for face in faces]
        if max(shares, default=0) > 0.7:
            index = int(np.argmax(shares))
            targets[index] = replace(targets[index], action=choice.action)
        else:
            targets.append(_drawn(models, pixels, choice))
    return targets
