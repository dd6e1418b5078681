"""The faces that a user has named by their numbers."""

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.find.plan import faces_to_plan
from photoveil.options import FaceChoice, Options
from photoveil.runtime.model_set import ModelSet


def numbered_choices(models: ModelSet, pixels: np.ndarray, options: Options) -> list[FaceChoice]:
    """The options' `numbered_faces`, each with the box of its face in this first frame."""
    if not (numbered := options.numbered_faces()):
        return []
    faces = faces_to_plan(models, pixels, options)
    if (highest := max(each.number for each in numbered)) > len(faces):
        message = f"No face has the number {highest}. With {options.detection} detection the photo has {len(faces)}."
        raise PhotoveilError("bad_option", message, "outside_photo")
    return [
        FaceChoice(faces[each.number - 1].box, each.action, strength=each.strength, confirmed=each.confirmed)
        for each in numbered
    ]
