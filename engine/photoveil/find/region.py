"""A part of a frame that gives a person away."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw

from photoveil.options import Box
from photoveil.report import DetailKind

Window = tuple[slice, slice]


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

    def window(self, shape: tuple[int, ...], margin: float = 0) -> Window:
        """The rows and columns of a frame within `margin` pixels of it. They may be none."""
        reach = self.reach + margin
        rows, columns = (
            slice(*np.clip([middle - reach, middle + reach + 1], 0, side).astype(int).tolist())
            for middle, side in ((self.centre.imag, shape[0]), (self.centre.real, shape[1]))
        )
        return rows, columns

    def distances(self, window: Window) -> np.ndarray:
        """Of each pixel from the centre, where the rim is at 1."""
        rows, columns = (np.arange(part.start, part.stop, dtype=np.float32) + 0.5 for part in window)
        places = (columns + 1j * rows[:, None] - self.centre) / self.across
        return np.hypot(places.real, places.imag / self.height)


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
    (top, bottom), (left, right) = np.clip([y, y + height], 0, shape[0]), np.clip([x, x + width], 0, shape[1])
    return slice(int(top), int(bottom)), slice(int(left), int(right))


class Region(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def box(self) -> Box:
        """Tight, as the user is shown it."""

    @property
    def shape(self) -> Oval:
        """All that has to go for it to be gone."""
