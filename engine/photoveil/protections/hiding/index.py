"""A reference set made from a user's own photos."""

import math
from collections.abc import Iterable

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.protections.hiding.codes import fit_references, k_means
from photoveil_models.catalogue import backbone_for
from photoveil_models.hash_models import load_hash_model, serialise_index

FEWEST_PHOTOS = 10
MOST_PHOTOS = 2000
"""More would take long, and hardly move the clusters."""


def build_index(photos: Iterable[np.ndarray]) -> bytes:
    """The contents of an index file: the photos' codes and clusters under each hash model, and no pixels or names."""
    models = [load_hash_model(name, None) for name in (backbone_for("hash"), backbone_for("held_out"))]
    codes = [np.concatenate([model.code(pixels) for model in models]) for pixels in photos]
    if len(codes) < FEWEST_PHOTOS:
        message = f"A reference set needs at least {FEWEST_PHOTOS} readable photos, and there are {len(codes)}."
        raise PhotoveilError("bad_option", message)
    clusters = round(math.sqrt(len(codes) / 2))
    by_model = zip((model.name for model in models), np.stack(codes, 1), strict=True)
    return serialise_index({name: fit_references(each, k_means(each, clusters)) for name, each in by_model})
