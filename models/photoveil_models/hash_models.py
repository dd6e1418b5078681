"""The hash models: a hub backbone, our head on it, and a reference set in the head's codes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from photoveil_models.backbones import Backbone, load_exact, load_quick
from photoveil_models.errors import ModelError

BITS = 48
IN_LOSS = "resnet18"
HELD_OUT = "resnet50"
PARTNER = "resnet18-classic"
DEIT, DINOV2 = "deit-tiny", "dinov2"
SIDES = {IN_LOSS: 160, HELD_OUT: 224, PARTNER: 160, DEIT: 224, DINOV2: 224}
HEADS = Path(__file__).with_name("weights") / "hash-heads.safetensors"
BUILT_IN_INDEX = HEADS.with_name("hash-index.safetensors")
PARTNER_CLASSES = HEADS.with_name("hash-classes.safetensors")
VERSION = 1


@dataclass(frozen=True)
class Head:
    weight: Tensor  # BITS x features
    bias: Tensor
    threshold: Tensor
    """A query retrieves the codes within this Hamming distance."""
    class_features: Tensor  # classes x features: each training class's mean

    def __call__(self, features: Tensor) -> Tensor:
        return features @ self.weight.T + self.bias

    def codes(self, features: Tensor) -> Tensor:
        return torch.where(self(features) > 0, 1.0, -1.0)


@dataclass(frozen=True)
class References:
    codes: Tensor  # photos x BITS, each 1 or -1
    centres: Tensor  # clusters x BITS, the same
    quadratics: Tensor  # clusters x 3, the constant first
    radii: Tensor


@dataclass(frozen=True)
class HashModel:
    name: str
    backbone: Backbone
    head: Head
    references: References


@dataclass(frozen=True)
class Partner:
    """A backbone in the loss. It gives no verdict, and so needs no head."""

    name: str
    backbone: Backbone
    class_features: Tensor


def serialise(parts: Mapping[str, Head | References], **metadata: str) -> bytes:
    tensors = {f"{name}.{key}": value.clone() for name, part in parts.items() for key, value in vars(part).items()}
    return save(tensors, {"version": str(VERSION), **metadata})


def serialise_index(references: Mapping[str, References]) -> bytes:
    return serialise(references, heads=_heads_digest())


def _heads_digest() -> str:
    return hashlib.sha256(HEADS.read_bytes()).hexdigest()


def load_head(name: str, device: torch.device) -> Head:
    with safe_open(HEADS, "pt") as file:
        return Head(*(file.get_tensor(f"{name}.{field.name}").to(device) for field in fields(Head)))


def load_references(name: str, index: Path, device: torch.device) -> References:
    advice = "Run `photoveil index build` again, or `photoveil index reset`."
    try:
        with safe_open(index, "pt") as file:
            metadata = file.metadata() or {}
            if int(metadata["version"]) > VERSION:
                raise ModelError(f"The reference set {index} was made by a newer Photoveil. {advice}")
            if metadata["heads"] != _heads_digest():
                raise ModelError(f"The reference set {index} was made for other hash models. {advice}")
            return References(*(file.get_tensor(f"{name}.{field.name}").to(device) for field in fields(References)))
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise ModelError(f"The reference set {index} is missing or damaged. {advice}") from error


def load_hash_model(name: str, index: Path | None, device: torch.device) -> HashModel:
    references = load_references(name, index or BUILT_IN_INDEX, device)
    return HashModel(name, load_exact(name, SIDES[name]).to(device), load_head(name, device), references)


def load_partner(name: str, device: torch.device) -> Partner:
    means = load_head(name, device).class_features if name == IN_LOSS else load_file(PARTNER_CLASSES)[name].to(device)
    return Partner(name, load_quick(name, SIDES[name], device), means)
