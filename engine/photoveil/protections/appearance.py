"""What is read from a face to keep its look. None of it is logged or reported."""

from dataclasses import dataclass
from functools import cache, cached_property

import torch
from torch import Tensor

from photoveil.find.align import CANVAS, SIDE
from photoveil_models.nets.attribute import NAMES, Reading, load_observer
from photoveil_models.nets.outline import Outlines, load_outliner
from photoveil_models.nets.painter import CHILD_FROM, Brief, focus_of, traits_of

_ADULT, _YOUNG = -0.92, -0.65
"""On the scale from -1 to 1 of how plainly a face is a child's."""
_CHEEK_ROWS, _INNER_FACE = slice(70, 90), (..., slice(54, 106), slice(42, 86))
"""On the canvas: where a face's width is measured, and from its eyes to its mouth."""
_MOST_BLUR = 1.5
_GREY = 2
"""In a grey photo a pixel's channels differ by fewer levels than this, in the mean."""
observer, outliner = cache(load_observer), cache(load_outliner)


def centre(canvas: Tensor, side: int = SIDE) -> Tensor:
    margin = (canvas.shape[-1] - side) // 2
    return canvas[..., margin : margin + side, margin : margin + side]


def middle_of(planes: Tensor) -> Tensor:
    """N x 2: each plane's centre of mass, as x and y."""
    weights = planes[:, 0].square() + 1e-9
    sums = [weights.sum(axis) / weights.sum((1, 2))[:, None] for axis in (1, 2)]
    return torch.stack([shares @ torch.arange(0.5, shares.shape[1]).to(shares) for shares in sums], 1)


def turn_of(outlines: Outlines) -> Tensor:
    """0 for a face seen from the front, and about 1 once the nose reaches its edge."""
    half_width = outlines.face[..., _CHEEK_ROWS, :].sum((1, 3)).mean(1) / 2
    return (middle_of(outlines.nose) - middle_of(outlines.face))[:, 0].abs() / half_width.clamp(min=1)


def youth_of(reading: Reading) -> Tensor:
    """From 0 for a plain adult to 1 for a child. A face that may be a child's lies near 1."""
    return ((traits_of(reading)[:, -1] - _ADULT) / (_YOUNG - _ADULT)).clamp(0, 1)


def blur_of(canvas: Tensor) -> Tensor:
    """Roughly how far out of focus each face is, in the square's pixels."""
    return (-focus_of(canvas)[:, 0]).clamp(0, _MOST_BLUR)


@dataclass(frozen=True)
class Sight:
    """What the attribute and outline nets see in N aligned faces."""

    canvas: Tensor
    reading: Reading
    outlines: Outlines

    @classmethod
    def of(cls, canvas: Tensor) -> "Sight":
        canvas = centre(canvas, CANVAS)
        return cls(canvas, observer(canvas.device)(centre(canvas)), outliner(canvas.device)(canvas))

    def logit(self, attribute: str) -> Tensor:
        return self.reading.logits[:, NAMES.index(attribute)]


@dataclass(frozen=True)
class OldFace:
    wide: Tensor
    """1 x 3 x side x side: the aligned square and what is around it."""
    scale: float = 1
    """The photo's pixels to one of the square."""

    @cached_property
    def sight(self) -> Sight:
        return Sight.of(self.wide)

    @cached_property
    def brief(self) -> Brief:
        return Brief.of(self.sight.canvas, self.sight.reading, self.sight.outlines)

    @cached_property
    def blur(self) -> float:
        return float(blur_of(self.sight.canvas))

    @cached_property
    def child(self) -> bool:
        return bool(self.brief.traits[0, -1] > CHILD_FROM)

    @cached_property
    def youth(self) -> float:
        return float(youth_of(self.sight.reading))

    @cached_property
    def grey(self) -> bool:
        return bool((self.wide.amax(1) - self.wide.amin(1)).mean() < _GREY)

    @cached_property
    def spectacled(self) -> bool:
        return bool(self.sight.logit("Eyeglasses") > 0)

    @cached_property
    def turn(self) -> float:
        return float(turn_of(self.sight.outlines))

    @cached_property
    def hidden(self) -> float:
        """The share, from the eyes to the mouth, that has something in front of it or is no face."""
        outlines = self.sight.outlines
        return 1 - float((outlines.face * (1 - outlines.front))[_INNER_FACE].mean())
