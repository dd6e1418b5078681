"""Faces in a photo, as recognisers see them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.errors import PhotoveilError
from photoveil.find.align import Face, crop
from photoveil.optimize.visibility import to_tensor
from photoveil.runtime.model_set import ModelSet
from photoveil_models.recognisers import Recogniser

Embeddings = dict[str, Tensor]
"""By recogniser: one unit row a face."""
_GAUGE = "photoveil-student-a"
"""Its embedding is short for a profile, a shadow, a blur, or what is no face."""


def crops_for(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> dict[Recogniser, Tensor]:
    @cache
    def crops(size: int, zoom: float) -> Tensor:
        return to_tensor(np.stack([crop(pixels, face, size, zoom) for face in faces])).to(models.device)

    return {r: crops(r.size, r.zoom) for r in (models.recognisers if faces else ())}


@torch.no_grad()
def _raw(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> Embeddings:
    crops = crops_for(models, pixels, faces)
    embeddings = {r.name: torch.cat([r.raw(batch) for batch in crops[r].split(16)]).cpu() for r in crops}
    for name, rows in embeddings.items():
        if not rows.isfinite().all():  # They would match nobody, and so pass for hidden.
            raise PhotoveilError("bad_model", f"The recogniser {name} gave no numbers for a face.")
    return embeddings


def embed(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> Embeddings:
    return {name: F.normalize(rows) for name, rows in _raw(models, pixels, faces).items()}


def embed_with_clarity(models: ModelSet, pixels: np.ndarray, faces: Sequence[Face]) -> tuple[Embeddings, list[float]]:
    """Clarity is how much of its owner a face shows, as the length of one student's embedding tells."""
    raw = _raw(models, pixels, faces)
    clarity = raw[_GAUGE].norm(dim=1).clamp(min=1e-3).log().tolist() if faces else []
    return {name: F.normalize(rows) for name, rows in raw.items()}, clarity
