"""Tell a cloaked face from a bare one by its pixels alone, wherever it was cloaked.

A logistic model weighs the watermark, what a small head on each cloaking recogniser sees in its last feature map, and
the answer of the spotter, a net that looks only for cloaks.
"""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from photoveil.find.align import Face, crop
from photoveil.find.watermark import carriers, watermark
from photoveil.runtime.model_set import probe
from photoveil_models.catalogue import weights_for
from photoveil_models.recognisers import Recogniser, unit
from photoveil_models.sessions import session_of

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Weights = dict[str, np.ndarray]
SPOTTER = "spotter.graph"
_GROUPS_OF_AXES = 12
_SHARP_STEP = 1
"""A face with more of the photo's pixels to an aligned one shows a recogniser no more."""


def readers() -> list[Recogniser]:
    return [*carriers(), probe()]


@dataclass(frozen=True)
class Activations:
    """Of N faces, from each of the `readers`."""

    embeddings: list[np.ndarray]
    maps: list[np.ndarray]
    """N x height x width x channels."""

    @classmethod
    def of(cls, sessions: "list[InferenceSession]", squares: np.ndarray) -> "Activations":
        """Each session gives a face's embedding and its last map. `squares` are N x SIDE x SIDE x 3."""
        faces = squares.transpose(0, 3, 1, 2)
        runs = [
            [session.run(None, {"image": face}) for face in reader.inputs(faces)]
            for reader, session in zip(readers(), sessions, strict=True)
        ]
        embeddings, maps = ([np.concatenate([run[part] for run in each]) for each in runs] for part in (0, 1))
        return cls(embeddings, [each.transpose(0, 2, 3, 1) for each in maps])

    @property
    def of_carriers(self) -> np.ndarray:
        return np.hstack([unit(rows) for rows in self.embeddings[: len(carriers())]])


def _head(weights: Weights, name: str, maps: np.ndarray) -> np.ndarray:
    hidden = maps.reshape(len(maps), -1, maps.shape[-1]) @ weights[f"{name}.kernel"] + weights[f"{name}.bias"]
    return (hidden.clip(min=0) @ weights[f"{name}.output"]) @ weights[f"{name}.places"]


def spotted(spotter: "InferenceSession", squares: np.ndarray) -> np.ndarray:
    """A logit a face. The spotter began as the first of the `readers`, and takes what that does."""
    faces = readers()[0].inputs(squares.transpose(0, 3, 1, 2))
    return np.array([spotter.run(None, {"image": face})[0].item() for face in faces])


def features(weights: Weights, seen: Activations, logits: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """What the logistic model weighs, a row a face. `steps` are the sizes of their `Face.step`."""
    spread = ((seen.of_carriers - watermark().centre) @ watermark().axes) ** 2
    return np.column_stack(
        [
            *(_head(weights, reader.name, maps) for reader, maps in zip(readers(), seen.maps, strict=True)),
            *(group.sum(1) for group in np.array_split(spread, _GROUPS_OF_AXES, 1)),
            *(np.log(np.linalg.norm(rows, axis=1)) for rows in seen.embeddings),
            np.log(steps.clip(max=_SHARP_STEP)),
            logits,
        ]
    )


@cache
def _loaded() -> "tuple[Weights, list[InferenceSession], InferenceSession]":
    stored = load_file(weights_for("cloak_classifier"))
    sessions = [reader.session_with(stored.pop(f"{reader.name}.graph").tobytes()) for reader in readers()]
    spotter = session_of(stored.pop(SPOTTER).tobytes())
    return {name: each.astype(np.float32) for name, each in stored.items()}, sessions, spotter


def cloak_score(pixels: np.ndarray, face: Face) -> float:
    """How far it lies above bare faces, in their standard deviations. Its mirror image counts too."""
    (weights, sessions, spotter), square = _loaded(), crop(pixels, face)
    both = np.stack([square, square[:, ::-1]])
    rows = features(weights, Activations.of(sessions, both), spotted(spotter, both), np.full(2, abs(face.step)))
    return float(rows.mean(0) @ weights["weights"] + weights["bias"][0])
