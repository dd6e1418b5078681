"""Plain covers that fit a head."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from photoveil.find.align import Face
from photoveil.find.plan import Target
from photoveil.options import Coarseness, Options
from photoveil.protections.contract import Change, Scene
from photoveil.render.edits import Area, Edit, Mosaic, Solid, Sticker
from photoveil.report import Note

_CELLS: dict[Coarseness, int] = {"fine": 7, "medium": 4, "coarse": 3}
"""Across the head."""
_DRAWN_SIDE = 1024
_YELLOW, _BROWN = (255, 204, 77), (102, 69, 0)
_SPARED = 1.15
"""How far beyond its features a face that is to stay visible is kept clear."""


@cache
def _emoji(*, smiling: bool) -> Image.Image:
    def place(*fractions: float) -> list[float]:
        return [fraction * _DRAWN_SIDE for fraction in fractions]

    face = Image.new("RGB", (_DRAWN_SIDE, _DRAWN_SIDE), _YELLOW)
    draw = ImageDraw.Draw(face)
    for x in (0.34, 0.66):
        draw.ellipse(place(x - 0.06, 0.36, x + 0.06, 0.47), _BROWN)
    if smiling:
        draw.arc(place(0.22, 0.4, 0.78, 0.78), 25, 155, _BROWN, width=_DRAWN_SIDE // 24)
    else:
        draw.rounded_rectangle(place(0.32, 0.68, 0.68, 0.715), _DRAWN_SIDE / 50, _BROWN)
    return face


def stays_visible(target: Target) -> bool:
    return target.action != "cover" and not (target.face.doubtful and target.action == "keep")


def _area(target: Target, everyone: Sequence[Target]) -> Area:
    """All that is in a box of the user's own has to go, whoever else is in it."""
    face = target.face
    near = [
        other.face.features.scaled(_SPARED)
        for other in everyone
        if stays_visible(other) and abs(face.centre - other.face.centre) < face.shape.reach + other.face.shape.reach
    ]
    if target.drawn or target.chosen not in (None, face.box):
        boxes = np.array([face.box, target.chosen or face.box])
        (x, y), (right, bottom) = boxes[:, :2].min(0).tolist(), (boxes[:, :2] + boxes[:, 2:]).max(0).tolist()
        face, near = Face.from_box((x, y, right - x, bottom - y)), []  # Tilted, it would bare a corner.
    return Area(face.shape.widened(target.slack), face.features.widened(target.slack), tuple(near))


def _edit(area: Area, options: Options) -> Edit:
    if options.cover == "solid":
        return Solid(area)
    if options.cover in ("mosaic", "blur"):
        return Mosaic(area, _CELLS[options.coarseness], blurred=options.cover == "blur")
    return Sticker(area, _emoji(smiling=options.cover == "emoji"))


def changes(scene: Scene, targets: Sequence[Target]) -> list[Change]:
    edits = [_edit(_area(target, scene.everyone), scene.options) for target in targets]
    if any(isinstance(edit, Mosaic) for edit in edits):  # It keeps coarse colours, from which a face can be guessed.
        where = "" if scene.still else ", above all in a video"
        scene.note(Note("reversible_cover", f"A {scene.options.cover} can be reversed{where}. A solid cover cannot."))
    return [Change((edit,)) for edit in edits]


def retry(scene: Scene, target: Target, change: Change) -> None:
    return None
