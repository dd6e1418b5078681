"""Which regions a frame has, and what is to be done with each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.options import FaceAction, FaceChoice, Options, Person
from photoveil.regions.align import Face
from photoveil.regions.detect import find_again, find_faces, overlap
from photoveil.regions.embed import Embeddings, embed_with_clarity
from photoveil.regions.people import identify, with_built_in
from photoveil.regions.region import Region
from photoveil.runtime.model_set import ModelSet

SAME_FACE = 0.7
"""The overlap from which a choice is for a face that was found."""
NEGLIGIBLE_WIDTH = 10
"""Below this many pixels recognisers no longer know a face; docs/cloak.md has the measurement."""


@dataclass(frozen=True)
class Target:
    region: Region
    asked: FaceAction
    action: FaceAction
    """The one to apply, which differs after a failure."""
    embeddings: Embeddings = field(repr=False)
    """Of this one face, as it was."""
    clarity: float
    person: Person | None = None
    dose: float = 1
    """How much of the action's change to paint."""
    drawn: bool = False
    """By the user, where no face was found."""

    @property
    def face(self) -> Face:
        assert isinstance(self.region, Face), f"A {self.region.kind} is not a face."
        return self.region

    @property
    def width(self) -> int:
        return min(self.region.box[2:])

    @property
    def negligible(self) -> bool:
        return self.width < NEGLIGIBLE_WIDTH


def _drawn(models: ModelSet, pixels: np.ndarray, choice: FaceChoice) -> Target:
    height, width = pixels.shape[:2]
    if not overlap(choice.box, (0, 0, width, height))[0]:
        raise PhotoveilError("bad_option", f"The box {choice.box} lies outside the photo, which is {width} x {height}.")
    face = find_again(models.detector, pixels, Face.from_box(choice.box))
    embeddings, (clarity,) = embed_with_clarity(models, pixels, [face])
    return Target(face, choice.action, choice.action, embeddings, clarity, drawn=True)


def plan(models: ModelSet, pixels: np.ndarray, options: Options, choices: Sequence[FaceChoice]) -> list[Target]:
    """A choice for a face comes first, then its enrolled owner's action, then the options."""
    faces = find_faces(models.detector, pixels, eager=options.detection == "eager")
    known = with_built_in(models)
    (embeddings, clarity), targets = embed_with_clarity(known, pixels, faces), []
    for row, (face, owner) in enumerate(zip(faces, identify(known, embeddings, options.people), strict=True)):
        own = {name: rows[row : row + 1] for name, rows in embeddings.items()}
        action = owner.action if owner else options.faces
        targets.append(Target(face, action, action, own, clarity[row], owner))
    for choice in choices:
        shares = [overlap(choice.box, face.box)[1] for face in faces]
        if max(shares, default=0) > SAME_FACE:
            index = int(np.argmax(shares))
            targets[index] = replace(targets[index], asked=choice.action, action=choice.action)
        else:
            targets.append(_drawn(known, pixels, choice))
    return targets
