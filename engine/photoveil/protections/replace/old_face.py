"""What is read from a face that is to be replaced. None of it is logged or reported."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS, SIDE, Face, crop
from photoveil.optimize.visibility import to_tensor
from photoveil.protections.appearance import Sight, blur_of, centre, youth_of
from photoveil.protections.replace.front import Front, front_of
from photoveil.protections.replace.mesh import marked, turns
from photoveil_models.nets.attribute import CHILD_FROM, traits_of
from photoveil_models.nets.outline import Outlines

WIDE = 160
"""The side, in aligned pixels, of the square that a replacement may touch."""
MARGIN = (WIDE - CANVAS) // 2
_INNER_FACE = (..., slice(54, 106), slice(42, 86))
"""On the canvas: from the eyes to the mouth."""
_WHITE_EYES = 180
"""A mean grey level. It is not relative to the lids, as eyes are no darker than dark skin."""
_IN_DOUBT, _YOUTH_IN_DOUBT = ((-2.9, 1), (-3.5, 2)), 0.85
"""A face may be a child's if its logits for a child and for Young exceed one of the pairs. About 1 adult in 20 does."""
_GREY = 2
"""In a grey photo a pixel's channels differ by fewer levels than this, in the mean."""


@dataclass(frozen=True)
class OldFace:
    wide: Tensor
    """1 x 3 x WIDE x WIDE. It is on the CPU, as one face's meshes and masks are too little work for a GPU."""
    scale: float = 1
    """The photo's pixels to one of the square."""

    @classmethod
    def cut(cls, pixels: np.ndarray, face: Face) -> "OldFace":
        return cls(to_tensor(crop(pixels, face, WIDE, SIDE / WIDE)).contiguous(), abs(face.step))

    @cached_property
    def sight(self) -> Sight:
        return Sight.of(self.wide)

    @cached_property
    def outlines(self) -> Outlines:
        """Over the wide square."""
        return Outlines(*(F.pad(plane, [MARGIN] * 4, "replicate") for plane in self.sight.outlines))

    @cached_property
    def _mesh(self) -> tuple[Tensor, float]:
        return marked(self.sight.canvas)

    @property
    def points(self) -> Tensor:
        """On the canvas."""
        return self._mesh[0]

    @property
    def doubt(self) -> float:
        """About how many pixels the points may be off."""
        return self._mesh[1]

    @cached_property
    def turn(self) -> float:
        """To the right: 0 for a face seen from the front, and 1 once the nose reaches its edge."""
        return float(turns(self.points[None]))

    @cached_property
    def blur(self) -> float:
        return float(blur_of(self.sight.canvas))

    @cached_property
    def child(self) -> bool:
        """In doubt it is: a child with an adult's face looks far worse than a young adult with a softer one."""
        childs, young = float(self.sight.reading.child), float(self.sight.logit("Young"))
        in_doubt = any(childs > first and young > second for first, second in _IN_DOUBT)
        return in_doubt or bool(traits_of(self.sight.reading)[0, -1] > CHILD_FROM)

    @cached_property
    def youth(self) -> float:
        return max(float(youth_of(self.sight.reading)), _YOUTH_IN_DOUBT * self.child)

    @cached_property
    def grey(self) -> bool:
        return bool((self.wide.amax(1) - self.wide.amin(1)).mean() < _GREY)

    @cached_property
    def front(self) -> Front:
        """Over the wide square."""
        return front_of(self.sight.canvas, self.points, MARGIN)

    @cached_property
    def spectacled(self) -> bool:
        return bool(self.front.glasses.any())

    @cached_property
    def washed_out(self) -> bool:
        """Its eyes are nearly white, as under a flash. Between new lids they would look blind."""
        eyes = self.sight.outlines.eyes
        grey = (self.sight.canvas.mean(1) * eyes).sum() / (eyes.sum() + 1e-6)
        return bool(grey > _WHITE_EYES) and not self.spectacled

    @cached_property
    def bearded(self) -> float:
        """From 0 to 1."""
        return float(torch.sigmoid(-2 * self.sight.logit("No_Beard")))

    @cached_property
    def hidden(self) -> float:
        """The share, from the eyes to the mouth, that has something in front of it or is no face."""
        return 1 - float(centre(self.outlines.face * (1 - self.front.solid), CANVAS)[_INNER_FACE].mean())
