"""A part of a frame that gives a person away."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from photoveil.options import Box
from photoveil.report import DetailKind

Window = tuple[slice, slice]
_CIRCLE = np.exp(1j * np.radians(np.arange(360)))


@dataclass(frozen=True)
class Oval:
    centre: complex
    across: complex
    """From the centre to one side, which gives the tilt too."""
    height: float = 1
    """As a multiple of the width."""

    @property
    def reach(self) -> float:
        """From the centre to its furthest point."""
        return abs(self.across) * max(1, self.height)

    def widened(self, pixels: float) -> "Oval":
        half = abs(self.across)
        return Oval(self.centre, self.across * (1 + pixels / half), (self.height * half + pixels) / (half + pixels))

    def scaled(self, factor: float) -> "Oval":
        return Oval(self.centre, self.across * factor, self.height)

    @property
    def _rim(self) -> np.ndarray:
        return self.centre + self.across * (_CIRCLE.real + 1j * self.height * _CIRCLE.imag)

    def grown_to_hold(self, other: "Oval") -> "Oval":
        rim = (other._rim - self.centre) / self.across
        return self.scaled(max(1, float(np.hypot(rim.real, rim.imag / self.height).max())))

    def circle_around(self, centre: complex) -> "Oval":
        """The least circle with that centre which holds it. It has the same tilt."""
        return Oval(centre, self.across / abs(self.across) * self.reach).grown_to_hold(self)

    def window(self, shape: tuple[int, ...], margin: float = 0) -> Window:
        """The rows and columns of a frame within `margin` pixels of it. They may be none."""
        across, down = self.across, self.across * 1j * self.height
        wide, high = math.hypot(across.real, down.real) + margin, math.hypot(across.imag, down.imag) + margin
        left, top = math.floor(self.centre.real - wide), math.floor(self.centre.imag - high)
        return window_of((left, top, math.ceil(2 * wide) + 1, math.ceil(2 * high) + 1), shape)

    def distances(self, window: Window) -> np.ndarray:
        """Of each pixel from the centre, where the rim is at 1."""
        rows, columns = _centres(window)
        x, y, turn = columns - self.centre.real, rows - self.centre.imag, 1 / self.across
        across = x * turn.real - y * turn.imag
        down = x * (turn.imag / self.height) + y * (turn.real / self.height)
        return np.sqrt(across * across + down * down)

    def holds(self, window: Window) -> np.ndarray:
        """Whether each pixel is inside, from where each row meets the rim. That is several times quicker."""
        rows, columns = _centres(window)
        y, turn, squeeze = rows - self.centre.imag, 1 / self.across, self.height**-2
        square = turn.real**2 + squeeze * turn.imag**2
        middle = self.centre.real + y * (turn.real * turn.imag * (1 - squeeze) / square)
        half = np.sqrt((square - y * y * (squeeze * abs(turn) ** 4)).clip(0)) / square
        return (columns > middle - half) & (columns < middle + half)


def _centres(window: Window) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = (np.arange(part.start, part.stop, dtype=np.float32) + 0.5 for part in window)
    return rows[:, None], columns


@dataclass(frozen=True)
class Detail:
    """A text, a number plate, a code or a rectangle of the user's."""

    kind: DetailKind
    box: Box
    """All that is painted lies within it."""
    corners: tuple[complex, ...] = ()
    """Of what is painted, where that is tilted and so less than the box."""
    spared: tuple[Oval, ...] = ()

    def mask(self, window: Window) -> np.ndarray:
        """Which pixels of the window it takes."""
        (x, y, width, height), (rows, columns), (down, across) = self.box, window, np.ogrid[window]
        mask = (y <= down) & (down < y + height) & (x <= across) & (across < x + width)
        if self.corners and mask.size:
            outline = Image.new("1", (mask.shape[1], mask.shape[0]))
            ImageDraw.Draw(outline).polygon([(z.real - columns.start, z.imag - rows.start) for z in self.corners], 1)
            mask &= np.asarray(outline)
        for oval in self.spared:
            mask &= oval.distances(window) > 1
        return mask


def window_of(box: Box, shape: tuple[int, ...]) -> Window:
    """The rows and columns of a frame that lie in the box. They may be none."""
    x, y, width, height = box
    top, bottom = (min(max(0, row), shape[0]) for row in (y, y + height))
    left, right = (min(max(0, column), shape[1]) for column in (x, x + width))
    return slice(top, bottom), slice(left, right)
