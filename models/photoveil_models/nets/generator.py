"""AnonymousNet's generator. It predicts a warp and a recolouring, not pixels, so detail survives at any size."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.catalogue import weights_for
from photoveil_models.nets.face import EMBEDDING, FaceNet, frozen

DRAWN = (
    "Smiling",
    "Young",
    "Arched_Eyebrows",
    "Bushy_Eyebrows",
    "Bags_Under_Eyes",
    "Big_Nose",
    "Pointy_Nose",
    "Big_Lips",
    "Heavy_Makeup",
    "Wearing_Lipstick",
    "5_o_Clock_Shadow",
)
"""The attributes that it can change."""
PLANES, CELLS = 7, 28
"""Over the aligned square: the warp's x and y, then light, contrast, saturation and two tints."""
_STYLE = 256


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.style, self.conv = nn.Linear(_STYLE, 2 * width), nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.style(style)[..., None, None].chunk(2, 1)
        return features + self.conv(F.silu(features * (1 + scale) + shift))


class Decoder(nn.Module):
    """Draws the wanted change where the face's own feature maps say that its eyes, nose and mouth are."""

    def __init__(self, maps: list[int], scale: int) -> None:
        super().__init__()
        widths = [96 * scale, 48 * scale, 24 * scale]
        self.identity, self.attributes = nn.Linear(EMBEDDING, _STYLE), nn.Linear(len(DRAWN), _STYLE, bias=False)
        nn.init.normal_(self.attributes.weight, std=0.5)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(_STYLE, _STYLE))
        self.sketch = nn.Linear(_STYLE, 12 * 14 * 14)
        self.sides = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(inputs, affine=False), nn.Conv2d(inputs, width, 1))
            for inputs, width in zip(reversed(maps), widths, strict=True)
        )
        self.ups = nn.ModuleList([nn.Conv2d(widths[0], widths[1], 1), nn.Conv2d(widths[1], widths[2], 1)])
        self.from_sketch = nn.Conv2d(12, widths[1], 1)
        self.blocks = nn.ModuleList(_Block(widths[level]) for level in (0, 1, 1, 2))
        self.out = nn.Conv2d(widths[2], PLANES, 3, padding=1)
        for weights in self.out.parameters():
            nn.init.zeros_(weights)

    def forward(self, maps: list[Tensor], shift: Tensor, flips: Tensor) -> Tensor:
        style = self.identity(shift * EMBEDDING**0.5) + self.attributes(flips)
        style = style + self.mix(style)
        coarse, middle, fine = (side(planes) for side, planes in zip(self.sides, reversed(maps), strict=True))
        features = self.blocks[0](coarse, style)
        features = F.interpolate(self.ups[0](features), scale_factor=2, mode="bilinear") + middle
        features = features + self.from_sketch(self.sketch(style).view(-1, 12, 14, 14))
        features = self.blocks[2](self.blocks[1](features, style), style)
        features = F.interpolate(self.ups[1](features), scale_factor=2, mode="bilinear") + fine
        return self.out(self.blocks[3](features, style)) / 4


class Generator(nn.Module):
    """`scale` widens the decoder, for training on a GPU."""

    spread: Tensor
    """Its rows span the embeddings of real faces, each scaled by its deviation."""

    def __init__(self, scale: int = 1) -> None:
        super().__init__()
        self.encoder = FaceNet("separable").requires_grad_(False)
        self.decoder = Decoder(self.encoder.widths, scale)
        self.register_buffer("spread", torch.zeros(96, EMBEDDING))

    def encode(self, faces: Tensor) -> tuple[list[Tensor], Tensor]:
        """The maps of N faces and then of their mirror images, and each face's identity."""
        maps = self.encoder.maps(torch.cat([faces, faces.flip(3)]).contiguous(memory_format=torch.channels_last))
        return maps, F.normalize(self.encoder.head(maps[-1]).unflatten(0, (2, -1)).sum(0))

    def nobody(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Random identities, spread as real ones are."""
        return F.normalize(torch.randn(count, len(self.spread), generator=generator).to(self.spread) @ self.spread)

    def forward(self, maps: list[Tensor], shift: Tensor, flips: Tensor) -> Tensor:
        """Planes that move each identity by `shift`, and turn each of DRAWN on (1) or off (-1), or leave it (0).

        Averaging with the mirror image's planes keeps a frontal face symmetric, and lets a turned one follow its pose.
        """
        own, mirrored = self.decoder(maps, shift.repeat(2, 1), flips.repeat(2, 1)).chunk(2)
        mirrored = mirrored.flip(3)
        return (own + torch.cat([-mirrored[:, :1], mirrored[:, 1:]], 1)) / 2


def load_generator(device: torch.device) -> Generator:
    weights = load_file(weights_for("generator"))
    net = Generator(weights["decoder.out.weight"].shape[1] // 24)
    net.load_state_dict(weights)
    return frozen(net, device)
