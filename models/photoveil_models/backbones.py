"""The ImageNet networks under the hash heads."""

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import interpolate

from photoveil_models.hub import fetch
from photoveil_models.resnet import ResNet
from photoveil_models.search_models import SEARCH
from photoveil_models.transformer import Transformer

DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet18-classic": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
RESNETS = {model.name: model.on_hub for model in SEARCH if model.name in DEPTHS}
TRANSFORMERS = {model.name: model.on_hub for model in SEARCH if model.name not in DEPTHS}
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
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def prepare(self, pixels: torch.Tensor, side: int | None = None) -> torch.Tensor:
        resized = interpolate(pixels.float(), (side or self.side,) * 2, mode="bilinear", antialias=True)
        return ((resized - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.net(self.prepare(pixels))


def timm_weights(name: str) -> dict[str, torch.Tensor]:
    weights = load_file(fetch((RESNETS | TRANSFORMERS)[name]))
    for key in [key for key in weights if ".query." in key]:
        weights[key] = torch.cat([weights.pop(key.replace("query", part)) for part in ("query", "key", "value")])
    for old, new in _TIMM_NAMES.items():
        weights = {key.replace(old, new): value for key, value in weights.items()}
    return weights


def load_exact(name: str, side: int) -> Backbone:
    weights = timm_weights(name)
    net = ResNet(weights, DEPTHS[name]) if name in DEPTHS else Transformer(weights, side)
    return Backbone(net, side)


def load_quick(name: str, side: int, device: torch.device) -> Backbone:
    """For what gives no verdict: on a CPU, a ResNet is in 8-bit integers."""
    if device.type != "cpu" or name not in RESNETS:
        return load_exact(name, side).to(device)
    from photoveil_models.int8 import Int8Convolution  # Importing onnx takes most of a second.

    return Backbone(ResNet(timm_weights(name), DEPTHS[name], Int8Convolution), side)
