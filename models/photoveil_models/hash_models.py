"""The hash models: a hub backbone, our head on it, and a reference set in the head's codes. They need no PyTorch."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from photoveil_models.cards import BackboneCard
from photoveil_models.catalogue import WEIGHTS, backbone_for, backbones, weights_for
from photoveil_models.downloads import backbone_file, fetch
from photoveil_models.errors import ModelError
from photoveil_models.sessions import session_of

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from torch import Tensor

Array = TypeVar("Array", np.ndarray, "Tensor")
"""Arrays as they are stored, or tensors where a gradient is wanted."""

BITS = 48
VERSION = 1
MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
"""Of ImageNet's red, green and blue, by which every backbone's input is normalised."""


@dataclass(frozen=True)
class Head(Generic[Array]):
    weight: Array  # BITS x features
    bias: Array
    threshold: Array
    """A query retrieves the codes within this Hamming distance."""
    class_features: Array  # classes x features: each training class's mean

    def __call__(self, features: Array) -> Array:
        return features @ self.weight.T + self.bias

    def codes(self, features: Array) -> Array:
        return (self(features) > 0) * 2.0 - 1


@dataclass(frozen=True)
class References(Generic[Array]):
    codes: Array  # photos x BITS, each 1 or -1
    centres: Array  # clusters x BITS, the same
    quadratics: Array  # clusters x 3, the constant first
    radii: Array


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """H x W x C grey levels as floats of that size: what PyTorch's bilinear resize with antialiasing gives."""
    planes = (Image.fromarray(image[..., channel].astype(np.float32)) for channel in range(image.shape[2]))
    return np.stack([np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes], -1)


@dataclass(frozen=True)
class HashModel:
    name: str
    card: BackboneCard
    backbone: "InferenceSession"
    head: Head[np.ndarray]
    references: References[np.ndarray]

    def features(self, pixels: np.ndarray) -> np.ndarray:
        """H x W x 3 grey levels -> 1 x features."""
        image = (resized(pixels, self.card.side, self.card.side) - MEAN) / DEVIATION
        return np.asarray(self.backbone.run(None, {"image": image.transpose(2, 0, 1)[None]})[0])

    def code(self, pixels: np.ndarray) -> np.ndarray:
        """H x W x 3 grey levels -> 1 x BITS."""
        return self.head.codes(self.features(pixels))


def serialise(parts: Mapping[str, Head | References], **metadata: str) -> bytes:
    """The heads or the reference sets of several backbones, by the backbone's name."""
    arrays = {
        f"{name}.{key}": np.asarray(value, np.float32, order="C")
        for name, part in parts.items()
        for key, value in vars(part).items()
    }
    return save(arrays, {"version": str(VERSION), **metadata})


def serialise_index(references: Mapping[str, References]) -> bytes:
    return serialise(references, heads=_heads_digest())


def _heads_digest() -> str:
    return hashlib.sha256(weights_for("hash_heads").read_bytes()).hexdigest()


def load_head(name: str) -> Head[np.ndarray]:
    with safe_open(weights_for("hash_heads"), "numpy") as file:
        return Head(*(file.get_tensor(f"{name}.{field.name}") for field in fields(Head)))


def load_class_features(name: str) -> np.ndarray:
    """Classes x features: the mean of each training class under a backbone that is in the loss."""
    if backbones()[name].role == "hash":
        return load_head(name).class_features
    return load_file(weights_for("hash_classes"))[name]


def load_references(index: Path, name: str | None = None) -> References[np.ndarray]:
    """Under that backbone, or under the one that gives the verdict."""
    name, advice = name or backbone_for("hash"), "Run `photoveil index build` again, or `photoveil index reset`."
    try:
        with safe_open(index, "numpy") as file:
            metadata = file.metadata() or {}
            if int(metadata["version"]) > VERSION:
                raise ModelError(f"The reference set {index} was made by a newer Photoveil. {advice}")
            if metadata["heads"] != _heads_digest():
                raise ModelError(f"The reference set {index} was made for other hash models. {advice}")
            return References(*(file.get_tensor(f"{name}.{field.name}") for field in fields(References)))
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise ModelError(f"The reference set {index} is missing or damaged. {advice}") from error


def graph_weights(name: str) -> dict[str, np.ndarray]:
    """What a backbone's graph takes of its downloaded file: all but the classifier and the counters of training."""
    weights = load_file(fetch(backbone_file(name)))
    return {key: value for key, value in weights.items() if value.ndim and not key.startswith("fc.")}


def load_hash_model(name: str, index: Path | None) -> HashModel:
    card, references = backbones()[name], load_references(index or weights_for("hash_index"), name)
    backbone = session_of((WEIGHTS / str(card.graph_file)).read_bytes(), weights=graph_weights(name))
    return HashModel(name, card, backbone, load_head(name), references)
