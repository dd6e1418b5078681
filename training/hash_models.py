"""Train the built-in hash heads and their reference set: `python -m training.hash_models SHARED CACHE`."""

from pathlib import Path

import torch
import typer
from safetensors.torch import save_file

from photoveil.hiding.cwdm import fit_references, k_means
from photoveil_models.backbones import load_resnet
from photoveil_models.hash_models import (
    BUILT_IN_INDEX,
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
CLUSTERS_A_CLASS = 2


def fit_partner(shared: Path, cache: Path) -> None:
    photos = load_photos(shared, "retrieval", "train", 40)
    features = cached_features(load_resnet(PARTNER, SIDES[PARTNER]), PARTNER, photos, cache)
    means = torch.stack([features[photos.labels == label].mean(0) for label in photos.labels.unique()])
    save_file({"class_features": means}, PARTNER_CLASSES, {"version": str(VERSION)})


def main(shared: Path, cache: Path) -> None:
    fit_partner(shared, cache)
    heads, references = {}, {}
    for name, count in PER_CLASS.items():
        photos = load_photos(shared, "retrieval", "train", count)
        features = cached_features(load_resnet(name, SIDES[name]), name, photos, cache)
        head = heads[name] = train_head(features, photos.labels)
        codes = head.codes(features)
        references[name] = fit_references(codes, k_means(codes, CLUSTERS_A_CLASS * len(head.class_features)))
        print(f"{name}: {len(codes)} photos, threshold {int(head.threshold)}")
    HEADS.write_bytes(serialise(heads))
    BUILT_IN_INDEX.write_bytes(serialise_index(references))


if __name__ == "__main__":
    typer.run(main)
