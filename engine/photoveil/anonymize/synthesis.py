"""Draw a new face: read its attributes, select others, and morph it towards an identity that is nobody's."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.anonymize.morph import morph, paint, warped
from photoveil.anonymize.selection import DRAWN_COLUMNS, select
from photoveil.faces.align import SIDE
from photoveil.options import Options
from photoveil_models.attribute_net import load_population, load_reader
from photoveil_models.generator_net import load_generator

PUSHES = (0.8, 1.0, 1.0, 1.2, 1.2, 1.4, 1.4, 1.6)
"""How hard each draw pushes a face from its owner. The generator was trained at 1."""
FAR_ENOUGH, FAR_ENOUGH_CLOSE_UP = 0.2, 0.05
"""The cosine to its owner below which a draw is no better. A sharp face is recognised from less."""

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


def _distortion(canvas: Tensor, morphs: Tensor) -> Tensor:
    """Blotches of light or colour, and the strain of the warp."""
    moved = warped(canvas, morphs[:, 1:3])
    blotches = ((paint(moved, morphs).clamp(0, 255) - moved) / 40).pow(4).mean((1, 2, 3))
    strains = torch.stack([morphs[:, 1:3].diff(dim=axis).square().mean((1, 2, 3)) for axis in (2, 3)])
    return 2 * blotches + 4 * strains.sum(0)


def draw(canvas: Tensor, flips: Tensor, randomness: torch.Generator, far_enough: Tensor | float = FAR_ENOUGH) -> Tensor:
    """Each face's `morph`: the most natural of a few random ones that leave its owner. Any margin will do."""
    net = generator_net(canvas.device)
    maps, own = net.encode(centre(canvas))
    grey = (canvas.amax(1) - canvas.amin(1)).mean((1, 2)) < 2
    tries, costs = [], []
    for push in PUSHES:
        planes = net(maps, net.nobody(len(canvas), randomness) - push * own, flips)
        planes[grey, -2:] = 0
        tries.append(morph(planes, canvas))
        likeness = (F.normalize(net.encoder(centre(wearing(canvas, tries[-1])))) * own).sum(1)
        costs.append(F.softplus(likeness - far_enough, 20) + _distortion(canvas, tries[-1]))
    return torch.stack(tries)[torch.stack(costs).argmin(0), torch.arange(len(canvas))]
