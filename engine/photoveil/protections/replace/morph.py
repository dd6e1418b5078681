"""What a replaced face may be: a smooth warp, and light and colour that follow the photo's own edges."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import SIDE
from photoveil.optimize.visibility import blur, blur_matrix
from photoveil.render.surfaces import LUMA
from photoveil_models.nets.generator import CELLS

REACH = 160
"""The side, in aligned pixels, of the square in which the warp fades out. The recolouring ends on the face."""

_BOUNDS = (7.0, 7.0, 0.4, 0.6, 0.7, 12.0, 12.0)  # pixels; logarithms of gains; grey levels
_BLURS = (5.0, 5.0, 2.0, 2.0, 2.5, 3.0, 3.0)
_TINTS = ((1.0, 0.0), (-0.51, -0.19), (0.0, 1.0))  # towards red and towards blue, at the same brightness
_WARP_FADES_FROM, _COLOUR_FADES = 46, (30, 50)  # pixels from the middle
_SKIN_FADES = 0.12, 0.26  # distances in chroma from the cheeks' colour


def _luma(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, -3)
    return red * LUMA[0] + green * LUMA[1] + blue * LUMA[2]


def _fade(distance: Tensor, start: float, end: float) -> Tensor:
    return torch.sin(((end - distance) / (end - start)).clamp(0, 1) * torch.pi / 2) ** 2


@cache
def _layout(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For a centred square of that side: each plane's stretch and blur of one axis, and its bound at each pixel."""
    stretch = F.interpolate(torch.eye(CELLS)[None], SIDE, mode="linear")
    stretch = F.pad(stretch, [(REACH - SIDE) // 2] * 2, "replicate")[0].T
    first = (REACH - side) // 2
    spread = (blur_matrix(REACH, torch.tensor(_BLURS)) @ stretch)[:, first : first + side]
    places = torch.arange(side) + 0.5 - side / 2
    head = _fade((places[:, None].abs() ** 3 + places.abs() ** 3) ** (1 / 3), _WARP_FADES_FROM, REACH / 2 - 1)
    face = _fade((((places[:, None] - 3) / 1.15).abs() ** 2.5 + places.abs() ** 2.5) ** 0.4, *_COLOUR_FADES)
    bounds = torch.stack([head] * 2 + [face] * 5) * torch.tensor(_BOUNDS)[:, None, None]
    return spread.to(device), bounds.to(device)


def bounded(planes: Tensor, side: int) -> Tensor:
    """The generator's planes, smoothed and held to their bounds on a square of that side."""
    spread, bounds = _layout(side, planes.device)
    return bounds * (spread @ torch.tanh(planes) @ spread.mT)


def warped(canvas: Tensor, warp: Tensor) -> Tensor:
    side = canvas.shape[-1]
    grid = F.affine_grid(torch.eye(2, 3, device=canvas.device)[None], [1, 1, side, side], align_corners=False)
    return F.grid_sample(canvas, grid + warp.permute(0, 2, 3, 1) * (2 / side), "bilinear", "border", False)


def _skin(canvas: Tensor) -> Tensor:
    """One where the colour is near that of the cheeks. It keeps a turned face's recolouring off the background."""
    chroma = blur((canvas - _luma(canvas)) / (_luma(canvas) + 40), 4)
    middle = canvas.shape[-1] // 2
    cheeks = chroma[..., middle + 4 : middle + 24, middle - 16 : middle + 16].mean((2, 3), keepdim=True)
    return _fade((chroma - cheeks).norm(dim=1, keepdim=True), *_SKIN_FADES)


def colouring(changes: Tensor, canvas: Tensor) -> Tensor:
    """From `bounded` planes to the five that `recoloured` reads: offset, gains of brightness and colour, and tints.

    Contrast deepens what is darker than its surroundings, such as a brow, with the brow's own sharp edge.
    """
    light, contrast, saturation, tints = (changes[:, 2:] * _skin(canvas)).split([1, 1, 1, 2], 1)
    contrast = light.exp() * contrast.expm1()
    surroundings = blur(_luma(canvas), 5)
    gains = [light.expm1() + contrast, (light + saturation).expm1()]
    return torch.cat([-contrast * surroundings, *gains, tints * surroundings / 128], 1)


def recoloured(images: Tensor, colours: Tensor) -> Tensor:
    offset, brightness, colour, tints = colours.split([1, 1, 1, 2], -3)
    tint = torch.einsum("ct,...thw->...chw", images.new_tensor(_TINTS), tints)
    return images * (1 + colour) + (offset + _luma(images) * (brightness - colour)) + tint


def morph(changes: Tensor, canvas: Tensor) -> Tensor:
    """From `bounded` planes to the planes that `paint` reads. The colours move with the features that they are on."""
    colours = warped(colouring(changes, canvas), changes[:, :2])
    return torch.cat([colours[:, :1], changes[:, :2], colours[:, 1:]], 1)


def paint(images: Tensor, morphs: Tensor) -> Tensor:
    offset, _, gains = morphs.split([1, 2, 4], -3)
    return recoloured(images, torch.cat([offset, gains], -3))
