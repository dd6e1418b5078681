"""What the generator trains against: StarGAN's discriminator and classifier, both on a recogniser's frozen maps."""

import torch
from torch import Tensor, nn

from photoveil_models.nets.attribute import AttributeHead
from photoveil_models.nets.face import FaceNet


class _Patches(nn.Module):
    """Scores each patch, knowing where on the face it lies."""

    def __init__(self, channels: int, size: int, stride: int, cells: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels, affine=False, momentum=None)
        self.first = nn.Conv2d(channels, 48, size, stride)
        self.place = nn.Parameter(torch.zeros(48, cells, cells))
        self.rest = nn.Sequential(nn.LeakyReLU(0.2), nn.Conv2d(48, 48, 3), nn.LeakyReLU(0.2), nn.Conv2d(48, 1, 1))

    def forward(self, planes: Tensor) -> Tensor:
        return self.rest(self.first(self.norm(planes)) + self.place).flatten(1)


class Critic(nn.Module):
    def __init__(self, trunk: FaceNet) -> None:
        super().__init__()
        self.classifier = AttributeHead(trunk)
        fine, middle, coarse = trunk.widths
        shapes = (3, 12, 6, 13), (fine, 4, 2, 13), (middle, 2, 1, 13), (coarse, 1, 1, 7)
        self.discriminator = nn.ModuleList(_Patches(*shape) for shape in shapes)

    def realness(self, faces: Tensor, maps: list[Tensor]) -> Tensor:
        """N x patches, above zero where a face looks real. A recogniser ignores colour, so that is judged apart."""
        faces = faces[..., 20:104, 14:98]
        colours = (faces + 20).log()
        colours = torch.cat([faces.mean(1, keepdim=True), colours.diff(dim=1)], 1)
        return torch.cat([judge(p) for judge, p in zip(self.discriminator, (colours, *maps), strict=True)], 1)
