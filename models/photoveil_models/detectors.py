"""The two face detectors, and the second look that tells a person from what only looks like one."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from photoveil_models.built_in import built_in_path
from photoveil_models.cards import DetectorCard
from photoveil_models.errors import ModelError
from photoveil_models.finder_nets import STRIDES, FinderNet, levelled, second_look_net

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_TILE, _TILE_OVERLAP = 1600, 160
"""A larger picture is searched in parts, which bounds the memory. A face that no part holds is found a scale up."""


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)


def suppress_overlaps(boxes: Tensor, scores: Tensor, most: float) -> Tensor:
    """The rows, best first, that no better kept one overlaps by more than `most` of their union."""
    by_left = boxes[:, 0].argsort()
    corners, rows = boxes[by_left].numpy(), np.arange(len(boxes))
    # Only pairs that share columns are compared: each box, with those that start before it ends.
    counts = (np.searchsorted(corners[:, 0], corners[:, 2]) - rows - 1).clip(0)
    first = rows.repeat(counts)
    second = first + 1 + np.arange(len(first)) - (counts.cumsum() - counts).repeat(counts)
    left, top, right, bottom = corners.T
    height = np.minimum(bottom[first], bottom[second]) - np.maximum(top[first], top[second])
    shared = (np.minimum(right[first], right[second]) - left[second]) * height.clip(0)
    areas = (right - left) * (bottom - top)
    close = shared > most * (areas[first] + areas[second] - shared)
    rivals: list[list[int]] = [[] for _ in rows]
    for one, other in by_left.numpy()[np.stack([first[close], second[close]], 1)].tolist():
        rivals[one].append(other)
        rivals[other].append(one)
    kept: dict[int, None] = {}
    for row in scores.argsort(descending=True, stable=True).tolist():
        if kept.keys().isdisjoint(rivals[row]):
            kept[row] = None
    return torch.tensor(list(kept), dtype=torch.long)


class Detector:
    """One pass finds roughly upright faces of about 10 to 300 px. Several threads may use it at once.

    A find is a row of 15: left, top, right and bottom; x and y of five landmarks; and the score.
    """

    name: str

    def _cells(self, pixels: np.ndarray) -> Sequence[tuple[np.ndarray, np.ndarray]]:
        """For each stride, each cell's score and its 14 numbers of place. The sides are multiples of 32."""
        raise NotImplementedError

    def look(self, pixels: np.ndarray, least: float) -> np.ndarray:
        """The finds of one pass that score over `least`. A face gives several."""
        height, width = pixels.shape[:2]
        padded = np.zeros((height + -height % 32, width + -width % 32, 3), np.uint8)
        padded[:height, :width] = pixels
        found = []
        for stride, (scores, places) in zip(STRIDES, self._cells(padded), strict=True):
            (index,) = np.nonzero(scores > least)
            cells, places = np.stack(np.divmod(index, padded.shape[1] // stride)[::-1], 1), places[index]
            centres, halves = cells + places[:, :2], np.exp(places[:, 2:4]) / 2
            points = np.hstack([centres - halves, centres + halves, np.tile(cells, 5) + places[:, 4:]])
            found.append(np.column_stack([points * stride, scores[index]]))
        return np.concatenate(found)

    def scan(self, image: Image.Image, smallest: float, least: float = 0.45) -> Tensor:
        """The finds at every scale, for faces from `smallest` pixels wide."""
        level, found = _scaled(image, min(1, 20 / smallest)), []
        while True:
            pixels = np.asarray(level)
            for top in range(0, max(1, level.height - _TILE_OVERLAP), _TILE - _TILE_OVERLAP):
                for left in range(0, max(1, level.width - _TILE_OVERLAP), _TILE - _TILE_OVERLAP):
                    rows = self.look(pixels[top : top + _TILE, left : left + _TILE], least)
                    rows[:, :14] = (rows[:, :14] + [left, top] * 7) * np.tile(np.divide(image.size, level.size), 7)
                    found.append(rows)
            if min(level.size) <= 200:
                return torch.from_numpy(np.concatenate(found)).float()
            level = _scaled(level, 0.4)


def _loaded(name: str, net: nn.Module) -> nn.Module:
    net.load_state_dict(load_file(built_in_path(name)))
    return net.eval().requires_grad_(False)


class Finder(Detector):
    """The built-in one, a student of YuNet. It runs on the CPU."""

    name = "photoveil-finder"

    def __init__(self) -> None:
        from photoveil_models.finder_graphs import finder_session

        self._session = finder_session(_loaded("finder", FinderNet()))

    def _cells(self, pixels: np.ndarray) -> Sequence[tuple[np.ndarray, np.ndarray]]:
        outputs = iter(self._session.run(None, {"pixels": pixels[None]}))
        return [(scores.ravel(), head.reshape(16, -1)[2:].T) for scores, head in zip(outputs, outputs, strict=True)]


class YuNet(Detector):
    """Wu, Peng and Yu 2023."""

    name = "yunet"

    def __init__(self, card: DetectorCard, folder: Path) -> None:
        import onnx
        import onnxruntime

        data = card.read(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores next
        try:
            model = onnx.load_from_string(data)
            del model.graph.value_info[:]
            for value in (*model.graph.input, *model.graph.output):  # the file fixes them for 640 x 640
                value.type.tensor_type.ClearField("shape")
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            self.look(np.zeros((32, 32, 3), np.uint8), 0)
        except Exception as error:  # A foreign graph can fail in the parser or in any operator.
            raise ModelError(f"{folder / card.file} does not run as a YuNet detector: {error}") from error

    def _cells(self, pixels: np.ndarray) -> Sequence[tuple[np.ndarray, np.ndarray]]:
        feed = {self._session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32, "C")}
        names = [f"{part}_{stride}" for stride in STRIDES for part in ("cls", "obj", "bbox", "kps")]
        outputs = iter(output[0] for output in self._session.run(names, feed))
        return [
            (np.sqrt(kind.clip(0, 1) * presence.clip(0, 1))[:, 0], np.hstack([boxes, points]))
            for kind, presence, boxes, points in zip(*[outputs] * 4, strict=True)
        ]


@cache
def _second_look() -> "InferenceSession":
    from photoveil_models.finder_graphs import second_look_session

    return second_look_session(_loaded("second-look", second_look_net()))


def personhood(square: np.ndarray) -> float:
    """The log odds that an aligned square shows a person's face, and no animal's or a pattern."""
    mirrored = torch.from_numpy(np.stack([square, square[:, ::-1]])).permute(0, 3, 1, 2).float()
    return float(_second_look().run(None, {"squares": levelled(mirrored).contiguous().numpy()})[0].mean())
