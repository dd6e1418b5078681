"""How likely a face search is to match a saved face with another photo of its owner.

We have no other photo, only the original. Likeness to that says too little alone: a small or turned face is much like
itself, and also like many strangers. `training.chance` fits the weights here on pairs of different photos.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from photoveil.find.embed import Embeddings
from photoveil.find.plan import Target
from photoveil.runtime.model_set import ModelSet
from photoveil_models.built_in import built_in_path
from photoveil_models.cohort import look_alikes

SHARP_WIDTH = 64
"""From about this many pixels a face's width no longer matters to a recogniser."""
CLOSE_UP = 200, 400
"""Widths over which a face becomes a close-up, whose other photos are likelier to be sharp and posed too."""


@cache
def _weights() -> dict[str, Tensor]:
    return load_file(built_in_path("chance"))


def features(name: str, original: Tensor, copy: Tensor, widths: Tensor, clarity: Tensor) -> Tensor:
    """What a built-in checker tells of each face, a row each, from its two unit embeddings and its width in pixels."""
    likeness, alike = (original * copy).sum(1), look_alikes(name, original)
    common, shared = (original * alike).sum(1), (copy * alike).sum(1)
    small = (SHARP_WIDTH / widths.clamp(4, SHARP_WIDTH)).log()
    return torch.stack([likeness, common, shared, small, small**2, clarity, torch.ones_like(small)], 1)


def foreign_features(likeness: Tensor, threshold: float) -> Tensor:
    """Of any other checker we know only the threshold."""
    return torch.stack([(likeness - threshold) / (1 - threshold), torch.ones_like(likeness)], 1)


def chance_of(models: ModelSet, target: Target, copy: Embeddings, width: float) -> float:
    """The built-in checkers speak together. Any other checker can only raise the chance."""
    weights, own, known = _weights(), target.embeddings, torch.tensor([[width], [target.clarity]])
    rows = [features(name, own[name], copy[name], *known) @ weights[name] for name in own if name in weights]
    usual, easy = torch.cat(rows).mean(0)
    close = min(max((width - CLOSE_UP[0]) / (CLOSE_UP[1] - CLOSE_UP[0]), 0), 1)
    others = [
        foreign_features((own[r.name] * copy[r.name]).sum(1), r.threshold)[0] @ weights["foreign"]
        for r in models.in_role("check")
        if r.name not in weights
    ]
    return float(torch.stack([usual.lerp(easy.maximum(usual), close), *others]).amax().sigmoid())
