"""A ResNet with the same outputs and smoother gradients, which carry over better to other networks.

The idea is from Wang, Tong and He, "Rethinking the Backward Propagation for Adversarial Transferability" (2023).
"""

import copy

from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from photoveil_models.backbones import Backbone

SIDE = 192
SOFTNESS = 0.15
"""The width of a smoothed ReLU's bend, as a share of its input's root mean square."""


class _SmoothReLU(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        values = inputs.detach()
        slope = (values / (SOFTNESS * values.square().mean().sqrt() + 1e-6)).sigmoid_()
        return values.relu().addcmul(inputs - values, slope)  # What is added is zero, and has the gradient `slope`.


class _SmoothPool(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        means = avg_pool2d(inputs, 3, 2, 1)
        return max_pool2d(inputs.detach(), 3, 2, 1) + (means - means.detach())


def smoothed(backbone: Backbone) -> Backbone:
    surrogate = copy.deepcopy(backbone)
    surrogate.side = SIDE
    for stage in surrogate.net.children():
        if isinstance(stage, nn.Sequential):
            for block in stage:
                block.relu = _SmoothReLU()
    surrogate.net.maxpool = _SmoothPool()
    return surrogate
