"""Train the built-in hash heads and their reference set: `python -m training.hash_models SHARED CACHE`."""

import hashlib
from pathlib import Path

import typer
from safetensors.torch import save_file

from photoveil.protections.hiding.codes import fit_references, k_means
from photoveil_models.catalogue import backbones, weights_for
from photoveil_models.hash_models import VERSION, serialise, serialise_index
from photoveil_models.nets.backbone import load_exact
from training.hashnet import class_means, train_head
from training.retrieval_sets import cached_features, load_photos

PHOTOS_A_CLASS = {"resnet18": 100, "resnet50": 50, "resnet18-classic": 40, "deit-tiny": 16, "dinov2": 10}
"""Fewer for the slower backbones, and for those of which only each class's mean is kept."""
CLUSTERS_A_CLASS = 2


def main(shared: Path, cache: Path) -> None:
    means, heads, references = {}, {}, {}
    for name, card in backbones().items():
        photos = load_photos(shared, "retrieval", "train", PHOTOS_A_CLASS[name])
        features = cached_features(load_exact(name), name, photos, cache)
        if card.role == "transfer":
            means[name] = class_means(features, photos.labels)
            continue
        head = heads[name] = train_head(features, photos.labels)
        codes = head.codes(features).numpy()
        references[name] = fit_references(codes, k_means(codes, CLUSTERS_A_CLASS * len(head.class_features)))
        print(f"{name}: {len(codes)} photos, threshold {int(head.threshold)}")
    save_file(means, weights_for("hash_classes"), {"version": str(VERSION)})
    weights_for("hash_heads").write_bytes(serialise(heads))
    weights_for("hash_index").write_bytes(serialise_index(references))
    for path in map(weights_for, ("hash_classes", "hash_heads", "hash_index")):
        print(f"For the card of {path.name}: sha256 {hashlib.sha256(path.read_bytes()).hexdigest()}")


if __name__ == "__main__":
    typer.run(main)
