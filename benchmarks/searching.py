"""The adversary: a hash model of its own, and photos to query with."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from photoveil.protections.hiding.codes import expected_queries, hamming_distance
from photoveil.report.retrieval import SAFE_SHARE
from photoveil_models.hash_models import Head
from photoveil_models.nets.backbone import Backbone, load_exact
from training.hashnet import train_head
from training.retrieval_sets import Photos, cached_features, features_of

NEAREST = 10


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("shared", type=Path)
    arguments.add_argument("--cache", type=Path, default=Path(".features_cache"), help="for backbone features")
    return arguments


@dataclass(frozen=True)
class Adversary:
    """The first `private` test photos are the ones to protect. It queries with the rest."""

    backbone: Backbone
    head: Head[Tensor]
    train_features: Tensor
    train_labels: Tensor
    query_codes: Tensor
    query_labels: Tensor
    private_features: Tensor
    private_labels: Tensor

    @classmethod
    def train(cls, name: str, side: int, train: Photos, test: Photos, private: int, cache: Path) -> "Adversary":
        backbone = load_exact(name, side)
        known, unseen = (cached_features(backbone, name, photos, cache) for photos in (train, test))
        head = train_head(known, train.labels)
        queries = head.codes(unseen[private:]), test.labels[private:]
        return cls(backbone, head, known, train.labels, *queries, unseen[:private], test.labels[:private])

    def codes(self, photos: list[np.ndarray]) -> Tensor:
        return self.head.codes(features_of(self.backbone, photos))

    def _compare(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        return hamming_distance(codes, self.query_codes), self.private_labels[: len(codes), None] == self.query_labels

    def accuracy(self, codes: Tensor) -> float:
        """The share of each photo's nearest queries that are of its own class."""
        distances, same_class = self._compare(codes)
        return float(same_class.gather(1, distances.argsort(stable=True)[:, :NEAREST]).float().mean())

    def queries(self, codes: Tensor, threshold: int, *, strong: bool) -> str:
        """The weak adversary queries the photo's own class, the strong one every class."""
        distances, same_class = self._compare(codes)
        asked = torch.ones_like(same_class) if strong else same_class
        found = int((asked & (distances <= threshold)).sum())
        return f"{'' if found else '>'}{expected_queries(int(asked.sum()), found):,.1f}".removesuffix(".0")

    def safe_share(self, codes: Tensor) -> float:
        """The paper's black-box success rate."""
        found = (self._compare(codes)[0] <= self.head.threshold).sum(1)
        return float((found < SAFE_SHARE * len(self.query_codes)).float().mean())


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
