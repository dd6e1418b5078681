"""Faces in a photo, as recognisers see them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from photoveil.errors import PhotoveilError
from photoveil.optimize.visibility import to_tensor
from photoveil.regions.align import Face, crop
from photoveil.runtime.model_set import ModelSet
from photoveil_models.recognisers import Recogniser

Embeddings = dict[str, Tensor]
"""By recogniser: one unit row a face."""


def crops_for(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> dict[Recogniser, Tensor]:
    @cache
    def crops(size: int, zoom: float) -> Tensor:
        return to_tensor(np.stack([crop(pixels, face, size, zoom) for face in faces])).to(models.device)

    return {r: crops(r.size, r.zoom) for r in (models.recognisers if faces else ())}


@torch.no_grad()
def embed(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> Embeddings:
    crops = crops_for(models, pixels, faces)
    embeddings = {r.name: torch.cat([r.embed(batch) for batch in crops[r].split(16)]).cpu() for r in crops}
    for name, rows in embeddings.items():
        if not rows.isfinite().all():  # They would match nobody, and so pass for hidden.
            raise PhotoveilError("bad_model", f"The recogniser {name} gave no numbers for a face.")
    return embeddings
