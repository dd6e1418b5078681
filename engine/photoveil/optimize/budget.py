"""What a change costs: the loss of SSIM, over the whole image or where it is worst."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.optimize.visibility import Reference

Damage = Callable[[Tensor], Tensor]
"""Changed images -> one cost for each, with a gradient. They may have a margin, which does not count."""

PATCH = 14
"""The side of a patch: at the recognisers' scale, about an eye or the tip of a nose."""
_SHARPNESS = 12


def _losses(images: Tensor, originals: Reference) -> Tensor:
    height, width = originals.images.shape[2:]
    top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
    return 1 - originals.ssim_map(images[..., top : top + height, left : left + width])


def on_average(originals: Tensor) -> Damage:
    reference = Reference(originals)
    return lambda images: _losses(images, reference).mean((1, 2, 3))


def at_worst(originals: Tensor, leeway: Tensor) -> Damage:
    """Never less than `on_average`, nor than any patch's own loss over the `leeway` there.

    `leeway` has the originals' height and width. The largest of these is taken smoothly, so that a descent sees
    each bound before it gets there.
    """
    reference, weights = Reference(originals), 1 / leeway[..., 3:-3, 3:-3]

    def damage(images: Tensor) -> Tensor:
        losses = _losses(images, reference)
        patches = F.avg_pool2d(losses * weights, PATCH, PATCH // 2).flatten(1)
        costs = torch.cat([losses.mean((2, 3)), patches], 1).clamp(min=1e-7)
        largest = costs.detach().amax(1, keepdim=True)
        return largest[:, 0] * (costs / largest).clamp(min=0.01).norm(_SHARPNESS, 1)

    return damage
