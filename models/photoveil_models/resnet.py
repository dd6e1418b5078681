"""A ResNet's features, from timm's weights. Importing torchvision or timm would double Photoveil's start-up time."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

Activation = Callable[[Tensor], Tensor]


def _convolution(weights: Mapping[str, Tensor], name: str, norm: str, stride: int) -> nn.Conv2d:
    """With its batch norm folded in."""
    scale = weights[f"{norm}.weight"] * (weights[f"{norm}.running_var"] + 1e-5).rsqrt()
    kernel = weights[f"{name}.weight"] * scale.view(-1, 1, 1, 1)
    outputs, inputs, size, _ = kernel.shape
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, device="meta")
    layer.weight = nn.Parameter(kernel.contiguous(memory_format=torch.channels_last))
    layer.bias = nn.Parameter(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale)
    return layer


class Block(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], name: str, stride: int) -> None:
        super().__init__()
        strides = (1, stride, 1) if f"{name}.conv3.weight" in weights else (stride, 1)
        self.layers = nn.ModuleList(
            _convolution(weights, f"{name}.conv{i}", f"{name}.bn{i}", each) for i, each in enumerate(strides, 1)
        )
        self.shortcut: nn.Module = nn.Identity()
        if f"{name}.downsample.0.weight" in weights:
            self.shortcut = _convolution(weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)

    def forward(self, inputs: Tensor, activation: Activation = torch.relu_) -> Tensor:
        *inner, last = self.layers
        values = inputs
        for layer in inner:
            values = activation(layer(values))
        return activation(last(values).add_(self.shortcut(inputs)))


class ResNet(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], depths: tuple[int, ...]) -> None:
        super().__init__()
        self.stem = _convolution(weights, "conv1", "bn1", 2)
        self.blocks = nn.Sequential()
        for stage, depth in enumerate(depths, 1):
            for i in range(depth):
                self.blocks.append(Block(weights, f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.blocks(max_pool2d(self.stem(inputs), 3, 2, 1).relu_()).mean((2, 3))
