"""Two small face nets of 0.1 GMAC: the trunks of the attribute reader, and of the probe and the warp."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

EMBEDDING = 256


class Layer(nn.Sequential):
    """A convolution and its norm. The activation is smooth, so that gradients carry over to other nets better."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, *, act: bool = True, groups: int = 1):
        conv = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, groups=groups, bias=False)
        super().__init__(conv, nn.BatchNorm2d(outputs), nn.SiLU() if act else nn.Identity())

    def forward(self, input: Tensor) -> Tensor:
        conv, norm, act = self
        if self.training or not isinstance(norm, nn.BatchNorm2d):
            return super().forward(input)
        # With fixed statistics the norm goes into the weights, which saves training two passes over each map.
        assert isinstance(conv, nn.Conv2d) and norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = conv.weight * gain[:, None, None, None], norm.bias - gain * norm.running_mean
        return act(F.conv2d(input, weight, bias, conv.stride, conv.padding, groups=conv.groups))


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def _starting_small(*layers: Layer) -> Residual:
    nn.init.constant_(layers[-1].get_parameter("1.weight"), 0.3)
    return Residual(*layers)


def _dense(width: int) -> Residual:
    return _starting_small(Layer(width, width, 3), Layer(width, width, 3, act=False))


def _separable(width: int) -> Residual:
    wide = 2 * width
    return _starting_small(Layer(width, wide, 1), Layer(wide, wide, 3, groups=wide), Layer(wide, width, 1, act=False))


# The block, the first layer's kernel, and (width, blocks) at 28, 14 and 7 px.
ARCHITECTURES: dict[str, tuple[Callable[[int], nn.Module], int, tuple[tuple[int, int], ...]]] = {
    "dense": (_dense, 8, ((32, 1), (72, 3), (144, 2))),
    "separable": (_separable, 6, ((40, 2), (96, 5), (160, 3))),
}


class FaceNet(nn.Module):
    """N x 3 x 112 x 112 aligned RGB faces in 0..255 -> N x 256 embeddings, not normalised."""

    def __init__(self, architecture: str) -> None:
        super().__init__()
        block, kernel, stages = ARCHITECTURES[architecture]
        self.widths = [width for width, _ in stages]
        entries = [(3, kernel, 4), (self.widths[0], 3, 2), (self.widths[1], 3, 2)]
        self.stages = nn.ModuleList(
            nn.Sequential(Layer(inputs, width, size, stride, act=False), *(block(width) for _ in range(depth)))
            for (inputs, size, stride), (width, depth) in zip(entries, stages, strict=True)
        )
        self.head = nn.Sequential(
            Layer(self.widths[2], 512, 1),
            Layer(512, 512, 7, 7, act=False, groups=512),
            nn.Flatten(),
            nn.Linear(512, EMBEDDING),
        )

    def maps(self, faces: Tensor) -> list[Tensor]:
        maps = [faces / 64 - 2]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def forward(self, faces: Tensor) -> Tensor:
        return self.head(self.maps(faces)[-1])


Net = TypeVar("Net", bound=nn.Module)


def frozen(net: Net, device: torch.device) -> Net:
    """For inference, and for gradients in its input alone."""
    return net.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
