"""A backbone with the same outputs and smoother gradients, which carry over better to other networks.

The idea is from Wang, Tong and He, "Rethinking the Backward Propagation for Adversarial Transferability" (2023).
"""

from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import avg_pool2d, gelu, max_pool2d

from photoveil_models.nets.backbone import Backbone
from photoveil_models.nets.resnet import ResNet
from photoveil_models.nets.transformer import Transformer

SOFTNESS = 0.15
"""The width of a smoothed ReLU's bend, as a share of its input's root mean square."""
SAMPLE_STRIDE = 3
"""Every third pixel is enough to estimate that."""
RESNET_MIDDLE, TRANSFORMER_MIDDLE = 4, 3
"""The blocks before the middle layer. A ResNet-18's is the end of its second stage."""
POOL_FLOOR = 1e-4
"""Added to a window's mean square, so that a window with nothing active has a finite gradient."""
GELU_STEEPNESS = 3.0
"""Of the sigmoid that stands for a GELU's slope, which itself dips below zero."""


class _SmoothReLU(Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        if context.needs_input_grad[0]:
            width = SOFTNESS * inputs[..., ::SAMPLE_STRIDE, ::SAMPLE_STRIDE].square().mean().sqrt() + 1e-6
            context.save_for_backward((inputs / width).sigmoid_())
        return inputs.relu()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return gradients[0] * context.saved_tensors[0]


class _SmoothPool(Function):
    """A ReLU and max pooling. The gradient is that of a root mean square, which every active input shares in."""

    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        context.save_for_backward(inputs)
        return max_pool2d(inputs, 3, 2, 1).relu_()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        active = context.saved_tensors[0].relu()
        shares = gradients[0] * avg_pool2d(active.square(), 3, 2, 1).add_(POOL_FLOOR).rsqrt_()
        return active.mul_(
            torch.ops.aten.avg_pool2d_backward(shares, active, [3, 3], [2, 2], [1, 1], False, True, None)
        )


class _SmoothGELU(Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        if context.needs_input_grad[0]:
            context.save_for_backward((inputs * GELU_STEEPNESS).sigmoid_())
        return gelu(inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return gradients[0] * context.saved_tensors[0]


def _attention_without_gradient(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """No gradient passes through the attention weights, as those differ most between transformers.

    From Wei and others, "Towards Transferable Adversarial Attacks on Vision Transformers" (2022).
    """
    return ((queries.detach() * queries.shape[-1] ** -0.5) @ keys.detach().mT).softmax(-1) @ values


class _ResNetSurrogate:
    def __init__(self, net: ResNet) -> None:
        self.net = net

    def middle(self, inputs: Tensor) -> Tensor:
        values = _SmoothPool.apply(self.net.stem(inputs))
        for block in self.net.blocks[:RESNET_MIDDLE]:
            values = block(values, _SmoothReLU.apply)
        return values

    def features(self, middle: Tensor) -> Tensor:
        for block in self.net.blocks[RESNET_MIDDLE:]:
            middle = block(middle, _SmoothReLU.apply)
        return middle.mean((2, 3)).float()


class _TransformerSurrogate:
    def __init__(self, net: Transformer) -> None:
        self.net = net

    def middle(self, inputs: Tensor) -> Tensor:
        tokens = self.net.tokens(inputs)
        for block in self.net.blocks[:TRANSFORMER_MIDDLE]:
            tokens = block(tokens, _attention_without_gradient, _SmoothGELU.apply)
        return tokens

    def features(self, middle: Tensor) -> Tensor:
        for block in self.net.blocks[TRANSFORMER_MIDDLE:]:
            middle = block(middle, _attention_without_gradient, _SmoothGELU.apply)
        return self.net.pooled(middle).float()


def surrogate_of(backbone: Backbone) -> _ResNetSurrogate | _TransformerSurrogate:
    """In two halves, so that a loss can change the middle layer. It shares the weights and keeps no state."""
    net = backbone.net
    return _ResNetSurrogate(net) if isinstance(net, ResNet) else _TransformerSurrogate(cast(Transformer, net))
