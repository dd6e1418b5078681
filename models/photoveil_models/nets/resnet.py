"""A ResNet's features, from timm's weights. Importing torchvision or timm would double Photoveil's start-up time."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d

Activation = Callable[[Tensor], Tensor]
Layer = Callable[[Tensor, Tensor, int], nn.Module]
"""Makes a convolution of a kernel, a bias and a stride."""

_NORM_EPSILON = 1e-5


class Convolution(nn.Module):
    """Quicker to set up than an `nn.Conv2d`, which draws random weights, or imports sympy to leave them out."""

    def __init__(self, kernel: Tensor, bias: Tensor, stride: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(kernel.contiguous(memory_format=torch.channels_last))
        self.bias, self.stride = nn.Parameter(bias), stride

    def forward(self, inputs: Tensor) -> Tensor:
        return conv2d(inputs, self.weight, self.bias, self.stride, self.weight.shape[-1] // 2)


def _folded(weights: Mapping[str, Tensor], name: str, norm: str) -> tuple[Tensor, Tensor]:
    """A kernel and a bias, with the batch norm in them."""
    scale = weights[f"{norm}.weight"] * (weights[f"{norm}.running_var"] + _NORM_EPSILON).rsqrt()
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return weights[f"{name}.weight"] * scale.view(-1, 1, 1, 1), bias


class Block(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], name: str, stride: int, layer: Layer) -> None:
        super().__init__()
        strides = (1, stride, 1) if f"{name}.conv3.weight" in weights else (stride, 1)
        self.layers = nn.ModuleList(
            layer(*_folded(weights, f"{name}.conv{i}", f"{name}.bn{i}"), each) for i, each in enumerate(strides, 1)
        )
        self.shortcut: nn.Module = nn.Identity()
        if f"{name}.downsample.0.weight" in weights:
            self.shortcut = layer(*_folded(weights, f"{name}.downsample.0", f"{name}.downsample.1"), stride)

    def forward(self, inputs: Tensor, activation: Activation = torch.relu_) -> Tensor:
        *inner, last = self.layers
        values = inputs
        for layer in inner:
            values = activation(layer(values))
        return activation(last(values).add_(self.shortcut(inputs)))


class ResNet(nn.Module):
    """The first layer is always in floats, as 8-bit integers would round a change of one grey level away."""

    def __init__(self, weights: Mapping[str, Tensor], depths: tuple[int, ...], layer: Layer = Convolution) -> None:
        super().__init__()
        self.stem = Convolution(*_folded(weights, "conv1", "bn1"), 2)
        self.blocks = nn.Sequential()
        for stage, depth in enumerate(depths, 1):
            for i in range(depth):
                self.blocks.append(Block(weights, f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1, layer))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.blocks(max_pool2d(self.stem(inputs), 3, 2, 1).relu_()).mean((2, 3))
