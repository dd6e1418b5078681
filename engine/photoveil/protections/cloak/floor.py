"""A cloak costs a large face more SSIM than its canvas shows, as hairs and lashes move too."""

from dataclasses import replace

import numpy as np

from photoveil.find.align import crop
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.render import paint
from photoveil.render.edits import Warp
from photoveil.render.surfaces import RgbSurface

_LARGE = 1.5
"""The photo's pixels to one of the canvas from which that happens."""
_BY_LOSS = 0.6
"""The loss of SSIM grows a little more slowly than the square of a cloak."""


def kept_above(least_ssim: float, pixels: np.ndarray, cloak: Warp) -> Warp:
    """The cloak, made fainter if on the photo's own pixels it would take the face under that SSIM."""
    if abs(cloak.face.step) < _LARGE:
        return cloak
    left, top, right, bottom = cloak.face.bounds(cloak.shift.shape[-1], pixels.shape)
    before, face = pixels[top:bottom, left:right], cloak.face.shifted(-complex(left, top))
    paint(RgbSurface.of(after := before.copy()), [replace(cloak, face=face)])
    loss = 1 - float(ssim(*(to_tensor(crop(each, face, averaged=False)) for each in (after, before))))
    share = min(1, ((1 - least_ssim) / max(loss, 1e-6)) ** _BY_LOSS)
    return replace(cloak, shift=cloak.shift * share, added=cloak.added * share)
