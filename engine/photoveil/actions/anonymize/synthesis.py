"""Draw a new face: read its attributes, select others, and morph it towards an identity that is nobody's."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.actions.anonymize.morph import morph, paint, warped
from photoveil.actions.anonymize.selection import DRAWN_COLUMNS, select
from photoveil.options import Options
from photoveil.regions.align import SIDE
from photoveil_models.attribute_net import load_population, load_reader
from photoveil_models.generator_net import load_generator

PUSHES = (0.8, 1.0, 1.0, 1.2, 1.2, 1.4, 1.4, 1.6)
"""How hard each draw pushes a face from its owner. The generator was trained at 1."""
FAR_ENOUGH, FAR_ENOUGH_CLOSE_UP = 0.2, 0.05
"""The cosine to its owner below which a draw is no better. A sharp face is recognised from less."""
MOST_BLOTCHES = 0.0035
"""Set by eye. The generator paints blurred, shut-eyed and oddly lit faces too hard."""

reader, population, generator_net = cache(load_reader), cache(load_population), cache(load_generator)


def centre(canvas: Tensor, side: int = SIDE) -> Tensor:
    margin = (canvas.shape[-1] - side) // 2
    return canvas[..., margin : margin + side, margin : margin + side]


def wearing(canvas: Tensor, morphs: Tensor) -> Tensor:
    return paint(warped(canvas, morphs[:, 1:3]), morphs).clamp(0, 255)


def choose_flips(canvas: Tensor, options: Options, randomness: torch.Generator) -> Tensor:
    """For each attribute that can be drawn: 1 to add it, -1 to take it away, 0 to leave it."""
    has = reader(canvas.device)(centre(canvas)).cpu() > 0.5
    wanted = select(has, population(), options, randomness)
    return (wanted.float() - has.float())[:, DRAWN_COLUMNS].to(canvas.device)


def _tamed(canvas: Tensor, morphs: Tensor) -> tuple[Tensor, Tensor]:
    """With their recolouring held to MOST_BLOTCHES, and what is left of blotches and of the warp's strain."""
    offset, warp, gains = morphs.split([1, 2, 4], 1)
    moved = warped(canvas, warp)
    blotches = ((paint(moved, morphs).clamp(0, 255) - moved) / 40).pow(4).mean((1, 2, 3))
    share = (MOST_BLOTCHES / blotches).clamp(max=1).pow(1 / 4).view(-1, 1, 1, 1)
    strain = torch.stack([warp.diff(dim=axis).square().mean((1, 2, 3)) for axis in (2, 3)]).sum(0)
    return torch.cat([share * offset, warp, share * gains], 1), 2 * blotches.clamp(max=MOST_BLOTCHES) + 4 * strain


def draw(canvas: Tensor, flips: Tensor, randomness: torch.Generator, far_enough: Tensor | float = FAR_ENOUGH) -> Tensor:
    """Each face's `morph`: the most natural of a few random ones that leave its owner. Any margin will do."""
    net = generator_net(canvas.device)
    maps, own = net.encode(centre(canvas))
    grey = (canvas.amax(1) - canvas.amin(1)).mean((1, 2)) < 2
    tries, costs = [], []
    for push in PUSHES:
        planes = net(maps, net.nobody(len(canvas), randomness) - push * own, flips)
        planes[grey, -2:] = 0
        morphs, distortion = _tamed(canvas, morph(planes, canvas))
        tries.append(morphs)
        likeness = (F.normalize(net.encoder(centre(wearing(canvas, morphs)))) * own).sum(1)
        costs.append(F.softplus(likeness - far_enough, 20) + distortion)
    return torch.stack(tries)[torch.stack(costs).argmin(0), torch.arange(len(canvas))]
