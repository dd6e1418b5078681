"""A choice is made on an animation's first frame, and has to stay with its face through the others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from photoveil.find.detect import overlap
from photoveil.options import Box, Choice, FaceChoice
from photoveil_models.opencv import cv2

if TYPE_CHECKING:
    from photoveil.find.plan import Plan

_SIDE = 16
"""A box is compared at this many cells across and down."""
_REACH = 2
"""How many of its own widths it may move from one frame to the next."""
_MIN_CORRELATION = 0.6
_COST_OF_MOVING = 0.05
"""Taken off the correlation for each width moved, so that the nearer of two like places wins."""


def _around(grey: Image.Image, box: Box, reach: int) -> np.ndarray:
    x, y, width, height = box
    part = grey.crop((x - reach * width, y - reach * height, x + (reach + 1) * width, y + (reach + 1) * height))
    return np.asarray(part.resize((_SIDE * (2 * reach + 1),) * 2, Image.Resampling.BOX))


def _moved(box: Box, template: np.ndarray, grey: Image.Image) -> Box:
    """Where the frame is most like the template. The box stays if the frame is nowhere like it."""
    correlations = cv2.matchTemplate(_around(grey, box, _REACH), template, cv2.TM_CCOEFF_NORMED)
    down, across = np.indices(correlations.shape) / _SIDE - _REACH
    best = (correlations - _COST_OF_MOVING * np.hypot(down, across)).argmax()
    if correlations.flat[best] < _MIN_CORRELATION:
        return box
    x, y, width, height = box
    moved = round(x + across.flat[best] * width), round(y + down.flat[best] * height), width, height
    return moved if overlap(moved, (0, 0, *grey.size))[0] else box


class Follower:
    """For each frame in turn: call `choices_in`, plan with them, and then call `settle`. A rectangle stays put."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = [choice for choice in choices if isinstance(choice, FaceChoice)]
        self._fixed = [choice for choice in choices if not isinstance(choice, FaceChoice)]
        self._templates: list[np.ndarray] = []

    def choices_in(self, pixels: np.ndarray) -> list[Choice]:
        if self._templates:
            grey, pairs = Image.fromarray(pixels).convert("L"), zip(self._choices, self._templates, strict=True)
            self._choices = [replace(choice, box=_moved(choice.box, patch, grey)) for choice, patch in pairs]
        return [*self._choices, *self._fixed]

    def settle(self, pixels: np.ndarray, plan: "Plan") -> None:
        """Each choice takes the box of the face that it fell on, so that it grows and shrinks with it."""
        if self._choices:
            grey = Image.fromarray(pixels).convert("L")
            self._choices = [replace(each, box=plan.fell_on.get(each.box, each.box)) for each in self._choices]
            self._templates = [_around(grey, choice.box, 0) for choice in self._choices]
