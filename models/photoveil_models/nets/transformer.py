"""A vision transformer's features, from timm's weights."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
Activation = Callable[[Tensor], Tensor]

_HEAD_WIDTH = 64
_NORM_EPSILON = 1e-6


class Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.clone()), nn.Parameter(bias.clone())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias)


def _normed(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:], eps=_NORM_EPSILON)


class Block(nn.Module):
    """Each norm's scale is folded into the layer after it, and each branch's scale into the layer before it."""

    def __init__(self, weights: Mapping[str, Tensor], name: str) -> None:
        super().__init__()

        def pair(part: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"]

        def after_norm(norm: str, part: str) -> nn.Module:
            (scale, shift), (weight, bias) = pair(norm), pair(part)
            return Linear(weight * scale, bias + weight @ shift)

        def scaled(part: str, scaling: str) -> nn.Module:
            (weight, bias), scale = pair(part), weights.get(f"{name}.{scaling}.gamma", torch.ones(1))
            return Linear(weight * scale[:, None], bias * scale)

        self.qkv, self.projection = after_norm("norm1", "attn.qkv"), scaled("attn.proj", "ls1")
        self.fc1, self.fc2 = after_norm("norm2", "mlp.fc1"), scaled("mlp.fc2", "ls2")

    def forward(
        self, tokens: Tensor, attention: Attention = F.scaled_dot_product_attention, activation: Activation = F.gelu
    ) -> Tensor:
        heads = self.qkv(_normed(tokens)).unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.projection(attention(*heads).transpose(1, 2).flatten(2))
        return tokens + self.fc2(activation(self.fc1(_normed(tokens))))


class Transformer(nn.Module):
    """For square images of `side` pixels. Its features are the class token, and then the mean of the patches'."""

    def __init__(self, weights: Mapping[str, Tensor], side: int) -> None:
        super().__init__()
        kernel, positions = weights["patch_embed.proj.weight"], weights["pos_embed"]
        self.patch = kernel.shape[-1]
        self.embedding = Linear(kernel.flatten(1), weights["patch_embed.proj.bias"])
        grid = positions[:, 1:].unflatten(1, (math.isqrt(positions.shape[1]), -1)).permute(0, 3, 1, 2)
        grid = F.interpolate(grid, side // self.patch, mode="bicubic", antialias=True)
        self.positions = nn.Parameter(grid.flatten(2).mT.contiguous())
        self.class_token = nn.Parameter(weights["cls_token"] + positions[:, :1])
        depth = sum(key.endswith("norm1.bias") for key in weights)
        self.blocks = nn.Sequential(*(Block(weights, f"blocks.{i}") for i in range(depth)))
        self.scale, self.shift = (nn.Parameter(weights[f"norm.{part}"].clone()) for part in ("weight", "bias"))

    def tokens(self, inputs: Tensor) -> Tensor:
        patches = inputs.unflatten(3, (-1, self.patch)).unflatten(2, (-1, self.patch)).permute(0, 2, 4, 1, 3, 5)
        tokens = self.embedding(patches.flatten(3).flatten(1, 2)) + self.positions
        return torch.cat([self.class_token.expand(len(inputs), -1, -1), tokens], 1)

    def pooled(self, tokens: Tensor) -> Tensor:
        tokens = _normed(tokens) * self.scale + self.shift
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pooled(self.blocks(self.tokens(inputs)))
