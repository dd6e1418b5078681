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

DRAWS = 4
FAR_ENOUGH = 0.2
"""A face gets the first of its random identities whose cosine to its owner is below this, or else the furthest."""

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


def draw(canvas: Tensor, flips: Tensor, randomness: torch.Generator) -> Tensor:
    """Each face's `morph`. The canvas holds aligned faces with any margin."""
    net = generator_net(canvas.device)
    maps, own = net.encode(centre(canvas))
    grey = (canvas.amax(1) - canvas.amin(1)).mean((1, 2)) < 2
    tries, likeness = [], []
    for _ in range(DRAWS):
        planes = net(maps, net.nobody(len(canvas), randomness) - own, flips)
        planes[grey, -2:] = 0
        tries.append(morph(planes, canvas))
        likeness.append((F.normalize(net.encoder(centre(wearing(canvas, tries[-1])))) * own).sum(1))
    chosen = torch.stack(likeness).clamp(min=FAR_ENOUGH).argmin(0)
    return torch.stack(tries)[chosen, torch.arange(len(canvas))]
