"""A choice is made on an animation's first frame, and has to stay with its face through the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.detect import overlap
from photoveil.find.plan import Plan
from photoveil.options import Box, Choice, FaceChoice

_SIDE = 16
"""A box is compared at this many cells across and down."""
_REACH = 2
"""How many of its own widths it may move from one frame to the next."""
_ALIKE = 0.6


def _around(grey: Image.Image, box: Box, reach: int) -> Tensor:
    x, y, width, height = box
    part = grey.crop((x - reach * width, y - reach * height, x + (reach + 1) * width, y + (reach + 1) * height))
    cells = part.resize((_SIDE * (2 * reach + 1),) * 2, Image.Resampling.BOX)
    return torch.tensor(np.asarray(cells), dtype=torch.float32)[None, None]


def _moved(box: Box, look: Tensor, grey: Image.Image) -> Box:
    """Where the frame is most like `look`, with a slight leaning to stay. If it is nowhere like it, it does stay."""
    places = F.unfold(_around(grey, box, _REACH), _SIDE)[0].T
    alike = F.cosine_similarity(places - places.mean(1, keepdim=True), (look - look.mean()).flatten()[None])
    steps = torch.arange(-_REACH, _REACH + 1e-3, 1 / _SIDE)
    shifts = torch.cartesian_prod(steps, steps)
    best = (alike - 0.05 * shifts.norm(dim=1)).argmax()
    if alike[best] < _ALIKE:
        return box
    (x, y, width, height), (down, across) = box, shifts[best].tolist()
    moved = round(x + across * width), round(y + down * height), width, height
    return moved if overlap(moved, (0, 0, *grey.size))[0] else box


class Follower:
    """For each frame in turn: call `choices_in`, plan with them, and then call `settle`. A rectangle stays put."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = [choice for choice in choices if isinstance(choice, FaceChoice)]
        self._fixed = [choice for choice in choices if not isinstance(choice, FaceChoice)]
        self._looks: list[Tensor] = []

    def choices_in(self, pixels: np.ndarray) -> list[Choice]:
        if self._looks:
            grey, pairs = Image.fromarray(pixels).convert("L"), zip(self._choices, self._looks, strict=True)
            self._choices = [replace(choice, box=_moved(choice.box, look, grey)) for choice, look in pairs]
        return [*self._choices, *self._fixed]

    def settle(self, pixels: np.ndarray, plan: Plan) -> None:
        """Each choice takes the box of the face that it fell on, so that it grows and shrinks with it."""
        if self._choices:
            grey = Image.fromarray(pixels).convert("L")
            self._choices = [replace(each, box=plan.fell_on.get(each.box, each.box)) for each in self._choices]
            self._looks = [_around(grey, choice.box, 0) for choice in self._choices]
