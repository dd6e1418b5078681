"""The server's half of the APF paper: gradient transfer T, and the enhanced universal perturbation."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.catalogue import weights_for
from photoveil_models.nets.face import frozen

SHAPE = (3, 56, 56)
"""A cloak's parameters, and so a gradient: a plane of shading, and two of warp."""


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.SiLU())


class Transfer(nn.Module):
    """A U-Net that starts as the identity. It is given no pixels, only a learnt map of where it is on the face."""

    def __init__(self) -> None:
        super().__init__()
        planes, cells, _ = SHAPE
        self.place = nn.Parameter(torch.randn(1, 3, cells, cells) * 0.1)
        self.down = nn.ModuleList([_layer(planes + 3, 16), _layer(16, 32, 2), _layer(32, 48, 2)])
        self.up = nn.ModuleList([_layer(48, 32), _layer(32, 16)])
        self.out = nn.Conv2d(16, 2 * planes, 3, padding=1)
        for weights in self.out.parameters():
            nn.init.zeros_(weights)

    def forward(self, gradient: Tensor) -> Tensor:
        features, skips = torch.cat([gradient, self.place.expand(len(gradient), -1, -1, -1)], 1), []
        for layer in self.down:
            skips.append(features := layer(features))
        for layer, skip in zip(self.up, reversed(skips[:-1]), strict=True):
            features = F.interpolate(layer(features), scale_factor=2, mode="bilinear") + skip
        scale, shift = self.out(features).chunk(2, 1)
        return gradient * (1 + scale) + shift


class InstantNet(nn.Module):
    """A probe gradient g with a mean square of one -> the noise s = T(g) + conv(beta u + gamma), before its clip."""

    def __init__(self) -> None:
        super().__init__()
        self.transfer = Transfer()
        self.universal = nn.Parameter(torch.zeros(1, *SHAPE), requires_grad=False)
        self.beta, self.gamma = nn.Parameter(torch.tensor([0.2])), nn.Parameter(torch.zeros(1))
        self.mix = nn.Conv2d(SHAPE[0], SHAPE[0], 1, bias=False)
        nn.init.dirac_(self.mix.weight)

    def forward(self, gradient: Tensor) -> Tensor:
        return self.transfer(gradient) + self.mix(self.beta * self.universal + self.gamma)


def load_instant(device: torch.device) -> InstantNet:
    net = InstantNet()
    net.load_state_dict(load_file(weights_for("instant")))
    return frozen(net, device)
