"""Which faces a frame has, and what is to be done with each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.find.align import Face
from photoveil.find.detect import find_again, find_faces, overlap
from photoveil.find.embed import Embeddings, embed_with_clarity
from photoveil.find.people import identify, with_built_in
from photoveil.find.region import Region
from photoveil.options import Box, Choice, DetailChoice, FaceAction, FaceChoice, Options, Person, written
from photoveil.runtime.model_set import ModelSet

SAME_FACE = 0.7
"""The overlap from which a choice is for something that was found."""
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
    chosen: Box | None = None
    """The box of the choice that gave it its action."""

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


@dataclass(frozen=True)
class Plan:
    targets: list[Target]
    for_details: list[DetailChoice]
    ignored: list[Box]
    fell_on: dict[Box, Box]
    """The found face of each choice that has one."""


def matches(chosen: Sequence[Box], found: Sequence[Box]) -> dict[int, int]:
    """The one rule: the index of its choice for each find that has one.

    The closest pair goes first, so a find's own box always wins, and no choice takes the place of another.
    """
    shares = [
        (overlap(box, other)[1], row, index) for row, box in enumerate(found) for index, other in enumerate(chosen)
    ]
    pairs: dict[int, int] = {}
    for share, row, index in sorted(shares, reverse=True):
        if share > SAME_FACE and row not in pairs and index not in pairs.values():
            pairs[row] = index
    return pairs


def _inside(box: Box, pixels: np.ndarray) -> bool:
    return overlap(box, (0, 0, pixels.shape[1], pixels.shape[0]))[0] > 0


def check_places(choices: Sequence[Choice], pixels: np.ndarray) -> None:
    for choice in choices:
        if not _inside(choice.box, pixels):
            size = f"{pixels.shape[1]} x {pixels.shape[0]}"
            raise PhotoveilError(
                "bad_option", f"The box {written(choice.box)} lies outside the photo, which is {size}.", "outside_photo"
            )


def _drawn(models: ModelSet, pixels: np.ndarray, choice: FaceChoice) -> Target:
    face = find_again(models.detector, pixels, Face.from_box(choice.box))
    embeddings, (clarity,) = embed_with_clarity(models, pixels, [face])
    return Target(face, choice.action, choice.action, embeddings, clarity, drawn=True, chosen=choice.box)


def _found(models: ModelSet, pixels: np.ndarray, options: Options) -> list[Target]:
    eager = options.detection == "eager"
    faces, known = find_faces(models.detector, pixels, eager=eager, doubtful=True), with_built_in(models)
    (embeddings, clarity), targets = embed_with_clarity(known, pixels, faces), []
    for row, (face, owner) in enumerate(zip(faces, identify(known, embeddings, options.people), strict=True)):
        own = {name: rows[row : row + 1] for name, rows in embeddings.items()}
        action = owner.action if owner else "keep" if face.doubtful and not eager else options.faces
        targets.append(
            Target(replace(face, doubtful=face.doubtful and not owner), action, action, own, clarity[row], owner)
        )
    return targets


def plan(
    models: ModelSet, pixels: np.ndarray, options: Options, choices: Sequence[Choice], later: bool = False
) -> Plan:
    """A choice for a face comes first, then its enrolled owner's action, then the options.

    In a `later` frame a choice's box is only where its face is thought to have gone.
    """
    choices = [choice for choice in choices if _inside(choice.box, pixels)]  # Pages may differ in size.
    for_details = [choice for choice in choices if isinstance(choice, DetailChoice)]
    found, for_faces = _found(models, pixels, options), [each for each in choices if isinstance(each, FaceChoice)]
    pairs = matches([choice.box for choice in for_faces], [target.face.box for target in found])
    targets, ignored = [], []
    for row, target in enumerate(found):
        choice, face = for_faces[pairs[row]] if row in pairs else None, replace(target.face, doubtful=False)
        if choice is None:
            targets.append(target)
        elif choice.action == "ignore":
            ignored.append(face.box)
        else:
            chosen = face.box if later else choice.box
            targets.append(replace(target, region=face, asked=choice.action, action=choice.action, chosen=chosen))
    for index, choice in enumerate(for_faces):
        if index not in pairs.values() and choice.action != "ignore":
            targets.append(_drawn(with_built_in(models), pixels, choice))
    return Plan(
        targets, for_details, ignored, {for_faces[index].box: found[row].face.box for row, index in pairs.items()}
    )
