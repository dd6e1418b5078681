"""A vision transformer's features, from timm's weights."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
Activation = Callable[[Tensor], Tensor]

_HEAD_WIDTH = 64


class Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.clone()), nn.Parameter(bias.clone())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias)


def _normed(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)


class Block(nn.Module):
    """The norms' own scales are folded into the layers after them, and a branch's into its last."""

    def __init__(self, weights: Mapping[str, Tensor], name: str) -> None:
        super().__init__()

        def pair(part: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"]

        def first(norm: str, part: str) -> nn.Module:
            (scale, shift), (weight, bias) = pair(norm), pair(part)
            return Linear(weight * scale, bias + weight @ shift)

        def last(part: str, scaling: str) -> nn.Module:
            (weight, bias), scale = pair(part), weights.get(f"{name}.{scaling}.gamma", torch.ones(1))
            return Linear(weight * scale[:, None], bias * scale)

        self.asking, self.answering = first("norm1", "attn.qkv"), last("attn.proj", "ls1")
        self.widening, self.narrowing = first("norm2", "mlp.fc1"), last("mlp.fc2", "ls2")

    def forward(
        self, tokens: Tensor, attention: Attention = F.scaled_dot_product_attention, activation: Activation = F.gelu
    ) -> Tensor:
        heads = self.asking(_normed(tokens)).unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.answering(attention(*heads).transpose(1, 2).flatten(2))
        return tokens + self.narrowing(activation(self.widening(_normed(tokens))))


class Transformer(nn.Module):
    """For square images of `side` pixels. Its features are the class token, and then the mean of the patches'."""

    def __init__(self, weights: Mapping[str, Tensor], side: int) -> None:
        super().__init__()
        kernel, places = weights["patch_embed.proj.weight"], weights["pos_embed"]
        self.patch = kernel.shape[-1]
        self.embedding = Linear(kernel.flatten(1), weights["patch_embed.proj.bias"])
        grid = places[:, 1:].unflatten(1, (math.isqrt(places.shape[1]), -1)).permute(0, 3, 1, 2)
        grid = F.interpolate(grid, side // self.patch, mode="bicubic", antialias=True)
        self.places = nn.Parameter(grid.flatten(2).mT.contiguous())
        self.first = nn.Parameter(weights["cls_token"] + places[:, :1])
        depth = sum(key.endswith("norm1.bias") for key in weights)
        self.blocks = nn.Sequential(*(Block(weights, f"blocks.{i}") for i in range(depth)))
        self.scale, self.shift = (nn.Parameter(weights[f"norm.{part}"].clone()) for part in ("weight", "bias"))

    def tokens(self, inputs: Tensor) -> Tensor:
        patches = inputs.unflatten(3, (-1, self.patch)).unflatten(2, (-1, self.patch)).permute(0, 2, 4, 1, 3, 5)
        tokens = self.embedding(patches.flatten(3).flatten(1, 2)) + self.places
        return torch.cat([self.first.expand(len(inputs), -1, -1), tokens], 1)

    def pooled(self, tokens: Tensor) -> Tensor:
        tokens = _normed(tokens) * self.scale + self.shift
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pooled(self.blocks(self.tokens(inputs)))
