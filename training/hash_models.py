"""Train the built-in hash heads and their reference set: `python -m training.hash_models SHARED CACHE`."""

from pathlib import Path

import torch
import typer
from safetensors.torch import save_file

from photoveil.protections.hiding.cwdm import fit_references, k_means
from photoveil_models.backbones import load_exact
from photoveil_models.hash_models import (
    BUILT_IN_INDEX,
    DEIT,
    DINOV2,
    HEADS,
    HELD_OUT,
    IN_LOSS,
    PARTNER,
    PARTNER_CLASSES,
    SIDES,
    VERSION,
    serialise,
    serialise_index,
)
from training.hashnet import train_head
from training.retrieval_sets import cached_features, load_photos

PER_CLASS = {IN_LOSS: 100, HELD_OUT: 50}
PARTNERS_PER_CLASS = {PARTNER: 40, DEIT: 16, DINOV2: 10}
CLUSTERS_A_CLASS = 2


def class_means(name: str, shared: Path, cache: Path) -> torch.Tensor:
    photos = load_photos(shared, "retrieval", "train", PARTNERS_PER_CLASS[name])
    features = cached_features(load_exact(name, SIDES[name]), name, photos, cache)
    return torch.stack([features[photos.labels == label].mean(0) for label in photos.labels.unique()])


def main(shared: Path, cache: Path) -> None:
    means = {name: class_means(name, shared, cache) for name in PARTNERS_PER_CLASS}
    save_file(means, PARTNER_CLASSES, {"version": str(VERSION)})
    heads, references = {}, {}
    for name, count in PER_CLASS.items():
        photos = load_photos(shared, "retrieval", "train", count)
        features = cached_features(load_exact(name, SIDES[name]), name, photos, cache)
        head = heads[name] = train_head(features, photos.labels)
        codes = head.codes(features)
        references[name] = fit_references(codes, k_means(codes, CLUSTERS_A_CLASS * len(head.class_features)))
        print(f"{name}: {len(codes)} photos, threshold {int(head.threshold)}")
    HEADS.write_bytes(serialise(heads))
    BUILT_IN_INDEX.write_bytes(serialise_index(references))


if __name__ == "__main__":
    typer.run(main)
