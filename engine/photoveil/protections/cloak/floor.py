"""A cloak's SSIM on the photo's own pixels is not that on its canvas: a large face's hairs and lashes move too."""

import numpy as np
from torch import Tensor

from photoveil.find.align import CANVAS, Face, crop
from photoveil.optimize.descent import DAMAGE_ROOT
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.protections.cloak.canvas import warp_of
from photoveil.render import paint
from photoveil.render.surfaces import RgbSurface

_CLOSEST = 1.14
"""Another detector's aligned square may be so much closer than ours. It has less background, and so loses more."""


def share_that_fits(pixels: np.ndarray, face: Face, planes: Tensor, least_ssim: float) -> float:
    """How much of a cloak can be painted, from 0 to 1, before the face falls under that SSIM."""
    left, top, right, bottom = face.bounds(CANVAS, pixels.shape)
    before, face = pixels[top:bottom, left:right], face.shifted(-complex(left, top))
    paint(RgbSurface.of(after := before.copy()), [warp_of(face, planes)])
    loss = 1 - float(ssim(*(to_tensor(crop(each, face, zoom=_CLOSEST, averaged=False)) for each in (after, before))))
    return min(1, ((1 - least_ssim) / max(loss, 1e-6)) ** DAMAGE_ROOT)
