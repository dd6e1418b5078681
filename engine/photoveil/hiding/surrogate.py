"""A ResNet with the same outputs and smoother gradients, which carry over better to other networks.

The idea is from Wang, Tong and He, "Rethinking the Backward Propagation for Adversarial Transferability" (2023).
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from photoveil_models.backbones import Backbone

SOFTNESS = 0.25
"""The width of a smoothed ReLU's bend, in standard deviations of its input."""


def _with_gradient_of(smooth: Tensor, value: Tensor) -> Tensor:
    return value.detach() + (smooth - smooth.detach())


class _SmoothReLU(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        values = inputs.detach()
        slope = torch.sigmoid(values / (SOFTNESS * values.std() + 1e-6))
        return _with_gradient_of(inputs * slope, values.relu())


class _SmoothPool(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return _with_gradient_of(avg_pool2d(inputs, 3, 2, 1), max_pool2d(inputs.detach(), 3, 2, 1))


def smoothed(backbone: Backbone) -> Backbone:
    surrogate = copy.deepcopy(backbone)
    for stage in surrogate.net.children():
        if isinstance(stage, nn.Sequential):
            for block in stage:
                block.relu = _SmoothReLU()
    surrogate.net.maxpool = _SmoothPool()
    return surrogate
