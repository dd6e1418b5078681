"""Labelled photos for the hash models, and their backbone features, computed once."""

import gzip
import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from photoveil_models.nets.backbone import Backbone

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
"""Where Debian's dataset-fashion-mnist puts it."""
BATCH_PIXELS = 1 << 17


@dataclass(frozen=True)
class Photos:
    """One photo of each class in turn, so that every prefix is balanced."""

    name: str
    pixels: list[np.ndarray]  # H x W x 3, uint8
    labels: torch.Tensor


def _interleaved(name: str, classes: list[list[np.ndarray]]) -> Photos:
    pixels = [photo for turn in zip(*classes, strict=True) for photo in turn]
    return Photos(name, pixels, torch.arange(len(pixels)) % len(classes))


def _decoded(archive: zipfile.ZipFile, names: list[str]) -> list[np.ndarray]:
    return [np.array(Image.open(io.BytesIO(archive.read(name))).convert("RGB")) for name in names]


def _classes(path: Path, split: str, per_class: int) -> list[list[np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        names = defaultdict(list)
        for name in sorted(archive.namelist()):
            if name.startswith(split):
                names[Path(name).parent].append(name)
        return [_decoded(archive, members[:per_class]) for members in names.values()]


def load_photos(shared: Path, name: str, split: str, per_class: int) -> Photos:
    """`name` is `retrieval`, `cifar10` or `fashion`. The training split of `retrieval` gains a class of people."""
    if name == "fashion":
        prefix = {"train": "train", "test": "t10k"}[split]
        images = np.frombuffer(gzip.decompress((FASHION_MNIST / f"{prefix}-images-idx3-ubyte.gz").read_bytes()), "u1")
        labels = np.frombuffer(gzip.decompress((FASHION_MNIST / f"{prefix}-labels-idx1-ubyte.gz").read_bytes()), "u1")
        images = images[16:].reshape(-1, 28, 28, 1)
        classes = [list(images[labels[8:] == label][:per_class].repeat(3, -1)) for label in range(10)]
    else:
        classes = _classes(shared / "data" / f"{name}.zip", split, per_class)
    if (name, split) == ("retrieval", "train"):
        with zipfile.ZipFile(shared / "data" / "faces-train-1.zip") as archive:
            one_each = {face.split("_")[0]: face for face in sorted(archive.namelist())}
            classes.append(_decoded(archive, list(one_each.values())[:per_class]))
    return _interleaved(f"{name}-{split}", classes)


@torch.no_grad()
def features_of(backbone: Backbone, photos: list[np.ndarray]) -> torch.Tensor:
    inputs = torch.cat([backbone.prepare(torch.tensor(photo).permute(2, 0, 1)[None]) for photo in photos])
    return torch.cat([backbone.net(batch) for batch in inputs.split(max(1, BATCH_PIXELS // backbone.side**2))])


def cached_features(backbone: Backbone, name: str, photos: Photos, cache: Path) -> torch.Tensor:
    path = cache / f"{photos.name}-{name}-{backbone.side}.npy"
    known = [torch.from_numpy(np.load(path))] if path.exists() else []
    if missing := photos.pixels[sum(map(len, known)) :]:
        known.append(features_of(backbone, missing))
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, torch.cat(known).numpy())
    return torch.cat(known)[: len(photos.pixels)]
