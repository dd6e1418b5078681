"""What the judge would say of some edits, from a small picture of one face, without saving the photo."""

from collections.abc import Callable, Sequence

import numpy as np

from photoveil.find.align import SIDE, Face
from photoveil.find.detect import find_again
from photoveil.find.embed import describe
from photoveil.find.plan import Target
from photoveil.judge.chance import SHARP_WIDTH, chance_of, with_a_say
from photoveil.media.image import as_posted, shrink
from photoveil.protections.contract import Preview
from photoveil.render import paint
from photoveil.render.edits import Edit
from photoveil.render.surfaces import RgbSurface
from photoveil.runtime.model_set import ModelSet

_SURROUNDINGS = 2 * SIDE
"""The side of the aligned square that is cut out: what the detector's closer look takes in."""
_MOST_SCALE = 2
"""Of the picture's pixels to an aligned one. More would take longer and tell a recogniser nothing."""
_BLOCK = 16
"""The picture starts where one of a JPEG's blocks does."""


def _cut(pixels: np.ndarray, face: Face) -> tuple[np.ndarray, Face]:
    left, top, right, bottom = face.bounds(_SURROUNDINGS, pixels.shape)
    left, top = left - left % _BLOCK, top - top % _BLOCK
    part, face = pixels[top:bottom, left:right], face.shifted(-complex(left, top))
    small = shrink(part, round(max(part.shape[:2]) * _MOST_SCALE / abs(face.step)))
    return small, face.scaled(small.shape[1] / part.shape[1])


def preview_of(models: ModelSet, pixels: np.ndarray, small: np.ndarray, target: Target) -> Preview:
    """`small` is the frame at the size that a site shows. The edits go through that shrinking, and a real JPEG."""
    before, shown = target.before, target.face.scaled(small.shape[1] / pixels.shape[1])
    assert before
    as_shown = _cut(small, shown)
    # A site may also keep the photo whole, where a face that it shows small is easier to find.
    whole = _cut(pixels, target.face) if small.shape != pixels.shape and min(shown.box[2:]) < SHARP_WIDTH else None

    def chance(edits_for: Callable[[Face], Sequence[Edit]]) -> float:
        def painted(picture: np.ndarray, face: Face) -> np.ndarray:
            paint(RgbSurface.of(picture := picture.copy()), edits_for(face))
            return picture

        posted = as_posted(painted(*as_shown))
        views = [(posted, find_again(models.detector, posted, as_shown[1]))]
        views += [(painted(*whole), whole[1])] if whole else []
        return max(chance_of(models, before, describe(with_a_say(models, before), *view)) for view in views)

    return chance
