"""The ImageNet networks that give hiding its gradients."""

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import interpolate

from photoveil_models.catalogue import backbones
from photoveil_models.downloads import backbone_file, fetch
from photoveil_models.hash_models import DEVIATION, MEAN
from photoveil_models.nets.int8 import Int8Convolution
from photoveil_models.nets.resnet import ResNet
from photoveil_models.nets.transformer import Transformer

_DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
"""The blocks in each stage, by architecture."""
_TIMM_NAMES = {
    "resnet.embedder.embedder": "layer.0",
    "shortcut.convolution": "downsample.0",
    "shortcut.normalization": "downsample.1",
    **{f"resnet.encoder.stages.{stage}.layers": f"layer{stage + 1}" for stage in range(4)},
    **{f"layer.{i}.convolution": f"conv{i + 1}" for i in range(2)},
    **{f"layer.{i}.normalization": f"bn{i + 1}" for i in range(2)},
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention.query": "attn.qkv",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}
"""For weights that the transformers library saved. The order matters."""


class Backbone(nn.Module):
    """N x 3 x H x W grey levels, squeezed to `side` pixels square, to N feature vectors."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, net: nn.Module, side: int) -> None:
        super().__init__()
        self.net = net
        self.side = side
        self.register_buffer("mean", torch.tensor(MEAN).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(DEVIATION).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def prepare(self, pixels: torch.Tensor, side: int | None = None) -> torch.Tensor:
        resized = interpolate(pixels.float(), (side or self.side,) * 2, mode="bilinear", antialias=True)
        return ((resized - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.net(self.prepare(pixels))


def timm_weights(name: str) -> dict[str, torch.Tensor]:
    weights = load_file(fetch(backbone_file(name)))
    for key in [key for key in weights if ".query." in key]:
        weights[key] = torch.cat([weights.pop(key.replace("query", part)) for part in ("query", "key", "value")])
    for old, new in _TIMM_NAMES.items():
        weights = {key.replace(old, new): value for key, value in weights.items()}
    return weights


def load_exact(name: str, side: int | None = None) -> Backbone:
    """For squares of that side, or of the one on its card."""
    card, weights = backbones()[name], timm_weights(name)
    side, depths = side or card.side, _DEPTHS.get(card.architecture)
    return Backbone(ResNet(weights, depths) if depths else Transformer(weights, side), side)


def load_quick(name: str, device: torch.device) -> Backbone:
    """On a CPU, a ResNet is in 8-bit integers. That does for a gradient, but not for a verdict."""
    card = backbones()[name]
    if device.type == "cpu" and (depths := _DEPTHS.get(card.architecture)):
        return Backbone(ResNet(timm_weights(name), depths, Int8Convolution), card.side)
    return load_exact(name).to(device)
