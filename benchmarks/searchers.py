"""Image search as it is usually built: the photos whose features are nearest, by cosine, under some public model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from benchmarks.searching import NEAREST
from photoveil.runtime.device import reduced_precision
from photoveil_models.catalogue import backbones
from photoveil_models.nets.backbone import Backbone, load_exact, timm_weights
from training.retrieval_sets import Photos, cached_features, features_of

SIDE = 224
_FROM_TIMM = {
    "mobilenetv3": ("mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"),
    "vit-tiny": ("vit_tiny_patch16_224.augreg_in21k_ft_in1k", "7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106"),
    "dino": ("vit_small_patch16_224.dino", "10e440b8a34dfd657a90f2fcaa988c6b6a2f0da4"),
}
"""Repository and revision."""
MODELS = ("resnet50", "mobilenetv3", "vit-tiny", "dino", "dinov2")


def _load(name: str) -> Backbone:
    """By timm's own code where it can be, so that a fault in the product's networks cannot flatter it."""
    if name in backbones(heavy=False):
        return load_exact(name, SIDE)
    if name == "dinov2":
        net, weights = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True), timm_weights(name)
    else:
        model, revision = _FROM_TIMM[name]
        net = timm.create_model(model, num_classes=0)
        weights = load_file(hf_hub_download(f"timm/{model}", "model.safetensors", revision=revision, token=False))
    net.load_state_dict({key: weights[key] for key in net.state_dict()})
    backbone = Backbone(net, SIDE)
    for buffer, key in (backbone.mean, "mean"), (backbone.deviation, "std"):
        buffer.copy_(255 * torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1))  # type: ignore[index]
    return backbone


class _InHalfPrecision(nn.Module):
    """Where the hardware has it, as a search service would run its model."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, inputs: Tensor) -> Tensor:
        with reduced_precision(inputs.device):
            return self.net(inputs).float()


@dataclass(frozen=True)
class Searcher:
    backbone: Backbone
    gallery: Tensor
    labels: Tensor

    @classmethod
    def of(cls, name: str, gallery: Photos, cache: Path) -> "Searcher":
        backbone = _load(name)
        backbone.net = _InHalfPrecision(backbone.net)
        return cls(backbone, normalize(cached_features(backbone, name, gallery, cache)), gallery.labels)

    def accuracy(self, photos: list[np.ndarray], labels: Tensor) -> float:
        """The share of each photo's nearest in the gallery that are of its own class."""
        nearest = (features_of(self.backbone, photos) @ self.gallery.T).topk(NEAREST).indices
        return float((self.labels[nearest] == labels[:, None]).float().mean())
