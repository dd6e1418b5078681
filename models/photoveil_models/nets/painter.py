"""Draws an inner face anew, from its surroundings and a few dozen numbers. It is given none of the face's pixels."""

from dataclasses import dataclass, replace
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.catalogue import weights_for
from photoveil_models.nets.attribute import NAMES, Reading
from photoveil_models.nets.face import EMBEDDING, frozen
from photoveil_models.nets.generator import DRAWN
from photoveil_models.nets.outline import Outlines

WINDOW = (..., slice(28, 124), slice(24, 104))
"""What it draws on, in the aligned square with 8 px around it."""
HEIGHT, WIDTH = 96, 80
TRAITS = (*DRAWN, "Male", "Eyeglasses", "Child")
_TRAIT_COLUMNS = [NAMES.index(name) for name in TRAITS[:-1]]
IDENTITY = 64
BOLDNESS = 0.75
"""How unusual a stand-in is, where real faces are 1. More than this comes out as a caricature."""
CHILD_FROM = -0.4
"""The trait from which a face is treated as a child's. It errs on that side."""
_KIN_TRAITS = [TRAITS.index(name) for name in ("Young", "Male", "Child")]
_KIN_AXES = 4
KIN = 1 + len(_KIN_TRAITS) + _KIN_AXES + 3
_STYLE, _COLOUR_CELL, _MOST_SHIFT = 192, 16, 3.0


@cache
def _from_centre(device: torch.device) -> Tensor:
    """For each pixel of the window: below 1 from above the brows to below the lips."""
    y, x = torch.arange(HEIGHT)[:, None] - 50.5, torch.arange(WIDTH) - 39.5
    half_width = 37.5 - 6 * (y / 40).clamp(0, 1) ** 1.5
    return (((x / half_width).abs() ** 3 + (y / 43).abs() ** 3) ** (1 / 3)).to(device)


def _mean(planes: Tensor, side: int) -> Tensor:
    return F.pad(planes, [side // 2] * 4, "replicate").unfold(2, side, 1).mean(-1).unfold(3, side, 1).mean(-1)


def opacity(outlines: Outlines) -> Tensor:
    """Of the drawn face in the window. It ends inside the face's edge, and goes around what is in front."""
    within = (4 * _mean((outlines.face > 0.5).float(), 7) - 3).clamp(0, 1)
    clear = (2 - 4 * outlines.front).clamp(0, 1)
    return (within * clear)[WINDOW] * ((1.04 - _from_centre(within.device)) * 8).clamp(0, 1)


def _evenly_lit(canvas: Tensor) -> tuple[Tensor, Tensor]:
    """The window divided by the light on its middle, and that light."""
    light = canvas[WINDOW][..., 32:80, 16:64].mean((2, 3), keepdim=True) + 16
    return (canvas[WINDOW] + 16) / light, light


def focus_of(canvas: Tensor) -> Tensor:
    return _focus(_evenly_lit(canvas)[0])


@dataclass(frozen=True)
class Brief:
    """All that the painter is told of N faces. Pictures are divided by `light`, so that any skin is about 1."""

    opacity: Tensor
    surroundings: Tensor
    """Zero wherever the drawn face counts for more than the photo."""
    landmarks: Tensor
    """The planes of the eyes, the irises, the mouth's gap and the nose's tip."""
    light: Tensor
    colour: Tensor
    """The mean of each cell of 16 px."""
    tints: Tensor
    """N x 3 x 3: the mean colour of the eyes' whites, of the irises, and of the mouth's gap."""
    focus: Tensor
    traits: Tensor
    """From -1 to 1, for each of TRAITS."""

    @classmethod
    def of(cls, canvas: Tensor, reading: Reading, outlines: Outlines) -> "Brief":
        (windows, light), shares = _evenly_lit(canvas), opacity(outlines)
        landmarks, colour = landmarks_of(outlines), F.avg_pool2d(windows, _COLOUR_CELL)
        parts = _tinted(landmarks).flatten(2).square() + 1e-6
        tints = parts @ windows.flatten(2).mT / parts.sum(2, keepdim=True)
        around = (windows - 1) * (shares < 0.5)
        return cls(shares, around, landmarks, light, colour, tints, _focus(windows), traits_of(reading))

    def __getitem__(self, rows: slice | Tensor) -> "Brief":
        return Brief(*(values[rows] for values in vars(self).values()))


def traits_of(reading: Reading) -> Tensor:
    return (torch.cat([reading.logits[:, _TRAIT_COLUMNS], reading.child[:, None]], 1) / 2).tanh()


def asked_traits(traits: Tensor, flips: Tensor) -> Tensor:
    """With each of DRAWN added (1), taken away (-1) or left (0). A child stays as young, and is given nothing."""
    own, child = traits[:, : len(DRAWN)], traits[:, -1:] > CHILD_FROM
    asked = torch.where((flips != 0) & ~child, 0.5 * flips, own)
    asked[:, 2:] = torch.where(child, asked.clamp(max=-0.7), asked)[:, 2:]
    return torch.cat([asked, traits[:, len(DRAWN) :]], 1)


def landmarks_of(outlines: Outlines) -> Tensor:
    return torch.cat([outlines.eyes, outlines.irises, outlines.mouth, outlines.nose], 1)[WINDOW]


def _tinted(landmarks: Tensor) -> Tensor:
    eyes, irises, mouth, _ = landmarks.split(1, 1)
    return torch.cat([eyes * (1 - irises), eyes * irises, mouth], 1)


def _focus(windows: Tensor) -> Tensor:
    """How much of the face's detail is of the finest kind. About 0 for a usual face, and 1 for a crisp one."""
    grey = windows[..., 16:80, 16:64].mean(1, keepdim=True)
    fine, broad = (
        (planes - F.avg_pool2d(planes, 3, 1, 1, count_include_pad=False)).square().mean((1, 2, 3)) + 1e-6
        for planes in (grey, F.avg_pool2d(grey, 4))
    )
    return (fine / broad).log()[:, None] + 2.3


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.style, self.conv = nn.Linear(_STYLE, 2 * width), nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        scale, shift = (self.style(style) / 2)[..., None, None].chunk(2, 1)
        return features + self.conv(F.silu(torch.addcmul(shift, features, 1 + scale)))


class _Level(nn.Module):
    """Doubles the size. Faces are aligned, so each place has a learnt offset of its own."""

    def __init__(self, inputs: int, width: int, blocks: int, cell: int) -> None:
        super().__init__()
        self.narrow, self.blocks = nn.Conv2d(inputs, width, 1), nn.ModuleList(_Block(width) for _ in range(blocks))
        self.place = nn.Parameter(torch.randn(1, width, HEIGHT // cell, WIDTH // cell) / 20)

    def forward(self, features: Tensor, side: Tensor, style: Tensor) -> Tensor:
        features = F.interpolate(self.narrow(features), scale_factor=2, mode="bilinear") + side
        features = features + self.place.to(features.dtype)
        for block in self.blocks:
            features = block(features, style)
        return features


class Painter(nn.Module):
    """`scale` widens it, for a GPU."""

    mean: Tensor
    axes: Tensor
    """They turn an embedding into an identity: IDENTITY numbers that each vary by 1 among real faces."""
    kin: Tensor
    spread: Tensor
    """The mean identity of faces of one `kind`, and how they vary around it."""

    def __init__(self, scale: int = 1) -> None:
        super().__init__()
        widths = [width * scale for width in (160, 128, 72, 32)]
        self.shape = nn.Linear(IDENTITY, 2 * 8 * 6, bias=False)
        nn.init.zeros_(self.shape.weight)
        self.style = nn.Linear(IDENTITY + len(TRAITS) + 4, _STYLE)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(_STYLE, _STYLE), nn.SiLU(), nn.Linear(_STYLE, _STYLE))
        self.sketch, self.from_sketch = nn.Linear(_STYLE, 12 * 12 * 10), nn.Conv2d(12, widths[1], 1)
        self.sides = nn.ModuleList(
            nn.Conv2d(inputs, width, 2 + (inputs == 11) * 2, 2, int(inputs == 11))
            for inputs, width in zip((11, *widths[:0:-1]), widths[::-1], strict=True)
        )
        self.core = nn.ModuleList(_Block(widths[0]) for _ in range(2))
        self.levels = nn.ModuleList(map(_Level, widths, widths[1:], (3, 3, 2), (8, 4, 2)))
        self.out = nn.Sequential(nn.SiLU(), nn.Conv2d(widths[3], 12, 3, padding=1), nn.PixelShuffle(2))
        self.register_buffer("mean", torch.zeros(EMBEDDING))
        self.register_buffer("axes", torch.zeros(EMBEDDING, IDENTITY))
        self.register_buffer("kin", torch.zeros(KIN, IDENTITY))
        self.register_buffer("spread", torch.eye(IDENTITY))

    def identity(self, embeddings: Tensor) -> Tensor:
        return (F.normalize(embeddings) - self.mean) @ self.axes

    def kind(self, brief: Brief, identities: Tensor) -> Tensor:
        """What a stand-in shares with its owner: age group, sex, skin, and the broadest ways in which faces differ."""
        light = (brief.light.flatten(1) / 150).log()
        parts = [torch.ones_like(light[:, :1]), brief.traits[:, _KIN_TRAITS], identities[:, :_KIN_AXES], light]
        return torch.cat(parts, 1)

    def nobody(self, kinds: Tensor, noise: Tensor) -> Tensor:
        return kinds @ self.kin + BOLDNESS * noise @ self.spread

    def embedding(self, identities: Tensor) -> Tensor:
        return self.mean + identities / self.axes.square().sum(0) @ self.axes.T

    def shift(self, change: Tensor) -> Tensor:
        """How a change of identity moves the landmarks, alike on both sides: x and y in pixels, on a coarse grid."""
        planes = self.shape(change / 4).view(-1, 2, 8, 6)
        return _MOST_SHIFT * (planes + planes.flip(3) * planes.new_tensor([-1, 1])[:, None, None]).tanh()

    def reshaped(self, brief: Brief, shift: Tensor) -> Brief:
        shift = F.interpolate(shift, (HEIGHT, WIDTH), mode="bicubic") * _mean(brief.opacity, 9) ** 2
        grid = F.affine_grid(torch.eye(2, 3).to(shift)[None], [1, 1, HEIGHT, WIDTH], False)
        grid = grid + shift.permute(0, 2, 3, 1) * shift.new_tensor([2 / WIDTH, 2 / HEIGHT])
        return replace(brief, landmarks=F.grid_sample(brief.landmarks, grid, align_corners=False))

    def forward(self, brief: Brief, identities: Tensor) -> Tensor:
        """The window of each face, in 0..255 but not clamped."""
        told = [identities / 2, brief.traits, brief.focus, (brief.light.flatten(1) / 150).log()]
        style = self.style(torch.cat(told, 1))
        style = style + self.mix(style)
        colour = F.interpolate(brief.colour, (HEIGHT, WIDTH), mode="bilinear")
        parts = _tinted(brief.landmarks)
        colour = colour * (1 - parts.sum(1, keepdim=True)) + (brief.tints[..., None, None] * parts[:, :, None]).sum(1)
        planes = torch.cat([brief.surroundings, colour - 1, brief.opacity < 0.5, brief.landmarks], 1)
        sides = [2 * planes.contiguous(memory_format=torch.channels_last)]
        for side in self.sides:
            sides.append(side(F.silu(sides[-1]) if len(sides) > 1 else sides[-1]))
        features = sides.pop()
        for block in self.core:
            features = block(features, style)
        sides[-1] = sides[-1] + self.from_sketch(self.sketch(style).view(-1, 12, 10, 12).permute(0, 3, 1, 2))
        for level in self.levels:
            features = level(features, sides.pop(), style)
        return (colour + self.out(features) / 8) * brief.light - 16


def load_painter(device: torch.device) -> Painter:
    weights = load_file(weights_for("painter"))
    net = Painter(weights["out.1.weight"].shape[1] // 32)
    net.load_state_dict(weights)
    return frozen(net, device)
