"""Faces in a photo, as recognisers see them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from photoveil.optimize.visibility import to_tensor
from photoveil.regions.align import Face, crop
from photoveil.runtime.model_set import ModelSet

Embeddings = dict[str, Tensor]
"""By recogniser: one unit row a face."""


@torch.no_grad()
def embed(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> Embeddings:
    @cache
    def crops(size: int, zoom: float) -> Tensor:
        return to_tensor(np.stack([crop(pixels, face, size, zoom) for face in faces])).to(models.device)

    return {
        recogniser.name: torch.cat(
            [recogniser.embed(b) for b in crops(recogniser.size, recogniser.zoom).split(16)]
        ).cpu()
        for recogniser in (models.recognisers if faces else ())
    }
