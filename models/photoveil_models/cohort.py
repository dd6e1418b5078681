"""Kinds of face, as each built-in recogniser sees them. Each is the mean of many strangers, and nobody's own."""

from functools import cache

from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from photoveil_models.built_in import built_in_path

NEAREST = 4


@cache
def cohorts() -> dict[str, Tensor]:
    """Unit rows, by recogniser."""
    return {name: rows.float() for name, rows in load_file(built_in_path("cohort")).items()}


def look_alikes(name: str, embeddings: Tensor) -> Tensor:
    """For each unit embedding, the mean direction of the kinds nearest to it: its age, origin and pose, roughly."""
    kinds = cohorts()[name].to(embeddings.device)
    return F.normalize(kinds[(embeddings @ kinds.T).topk(NEAREST).indices].mean(1))
