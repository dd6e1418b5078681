"""The two face detectors. Each finds roughly upright faces, and answers one row a face (see `Detector`)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from photoveil_models.cards import DetectorCard
from photoveil_models.errors import ModelError
from photoveil_models.mtcnn_nets import load_stage

_STRIP_PIXELS = 1 << 16


class Detector(Protocol):
    name: str
    sure: float
    """The score from which a find counts as a face."""
    doubtful: float
    """The same, for a user who would rather cover too much."""
    sideways_doubt: float
    """How many times its distance from a perfect score counts against a find in a turned photo."""

    def scan(self, image: Image.Image, smallest: float) -> Tensor:
        """N x 15: left, top, right, bottom; x and y of five landmarks; score. `smallest` is a face's width."""
        ...


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)


def _tensor(image: Image.Image) -> Tensor:
    """1 x 3 x H x W bytes."""
    return torch.from_numpy(np.array(image))[None].permute(0, 3, 1, 2)


def _shrunk(pixels: Tensor, scale: float) -> Tensor:
    size = [max(1, round(side * scale)) for side in pixels.shape[2:]]
    return F.interpolate(pixels, size, mode="bilinear", antialias=True)


def _moved(boxes: Tensor, shifts: Tensor) -> Tensor:
    return boxes + shifts * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)


def _squared(boxes: Tensor) -> Tensor:
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).amax(1, keepdim=True) / 2
    return torch.cat([centres - halves, centres + halves], 1)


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


def _crops(pyramid: Sequence[Tensor], boxes: Tensor, side: int) -> Tensor:
    """Squares of the first level, averaged down from the smallest level that has twice `side` pixels across them."""
    side *= 2
    sizes = torch.tensor([[level.shape[3], level.shape[2]] for level in pyramid])
    across = boxes[:, 2:3] - boxes[:, :1]
    levels = (across * sizes[1:, 0] / sizes[0, 0] >= side).sum(1)
    places = (boxes[:, None, :2] + across[:, None] * (torch.arange(side)[:, None] + 0.5) / side) * 2 / sizes[0] - 1
    grids = torch.stack(torch.broadcast_tensors(places[:, None, :, 0], places[:, :, None, 1]), 3)
    crops = pyramid[0].new_empty(len(boxes), side, side, 3)
    for level in levels.unique().tolist():
        (rows,) = torch.where(levels == level)
        grid = grids[rows].flatten(0, 1)[None].to(crops.device)
        crops[rows] = F.grid_sample(pyramid[level], grid, align_corners=False).view(3, -1, side, side).movedim(0, 3)
    return F.avg_pool2d(crops.permute(0, 3, 1, 2), 2)


def _score(outputs: Tensor) -> Tensor:
    return (outputs[:, 1] - outputs[:, 0]).sigmoid()


class Mtcnn:
    """The cascade of Zhang et al. 2016, with each stage's crops in one batch."""

    name, sure, doubtful, sideways_doubt = "mtcnn", 0.85, 0.6, 8.0

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._propose, self._refine, self._decide = (load_stage(name, device) for name in ("pnet", "rnet", "onet"))

    def _pyramid(self, image: Image.Image, smallest: float) -> list[Tensor]:
        """The image, and then the scales at which ever larger faces are 12 px wide."""
        levels, scale = [_tensor(image)], 12 / smallest
        while min((level := _shrunk(levels[-1], scale)).shape[2:]) >= 12:
            levels.append(level)
            scale = 0.709
        return [level.to(self._device).float().sub_(127.5).div_(128) for level in levels]

    def _proposed(self, level: Tensor) -> Tensor:
        """A CPU goes strip by strip, which stays in its cache. The net sees 12 rows, and moves on by two."""
        rows = 2 * max(16, _STRIP_PIXELS // level.shape[3] // 2) if level.is_cpu else level.shape[2]
        tops = range(0, level.shape[2] - 10, rows)
        return torch.cat([self._propose(level[:, :, top : top + rows + 10]) for top in tops], 2)

    def _proposals(self, pyramid: Sequence[Tensor]) -> Tensor:
        found, (height, width) = [torch.empty(0, 5)], pyramid[0].shape[2:]
        for level, outputs in [(level, self._proposed(level)) for level in pyramid[1:]]:  # queued before any is read
            rows, columns = torch.where(_score(outputs)[0] > 0.6)
            outputs, corners = outputs[0, :, rows, columns].T.cpu(), torch.stack([columns, rows], 1).cpu() * 2.0
            boxes, scores = torch.cat([corners, corners + 12], 1), _score(outputs)
            moved = _moved(boxes, outputs[:, 2:]) * torch.tensor([width / level.shape[3], height / level.shape[2]] * 2)
            found.append(torch.cat([moved, scores[:, None]], 1)[suppress_overlaps(boxes, scores, 0.5)])
        rows = torch.cat(found)
        return rows[suppress_overlaps(rows[:, :4], rows[:, 4], 0.7), :4]

    def scan(self, image: Image.Image, smallest: float) -> Tensor:
        scale = min(1, 24 / smallest)
        pyramid = self._pyramid(_scaled(image, scale), smallest * scale)
        boxes = _squared(self._proposals(pyramid))
        if len(boxes):
            outputs = torch.cat([self._refine(_crops(pyramid, part, 24)) for part in boxes.split(256)]).cpu()
            kept = suppress_overlaps(boxes, scores := _score(outputs), 0.7)
            boxes = _squared(_moved(boxes, outputs[:, 2:])[kept[scores[kept] > 0.6]])
        if not len(boxes):
            return torch.empty(0, 15)
        outputs = torch.cat([self._decide(_crops(pyramid, part, 48)) for part in boxes.split(64)]).cpu()
        points = boxes[:, None, :2] + outputs[:, 6:].view(-1, 2, 5).mT * (boxes[:, None, 2:] - boxes[:, None, :2])
        places = torch.cat([_moved(boxes, outputs[:, 2:6]), points.flatten(1)], 1)
        return torch.cat([places / scale, _score(outputs)[:, None]], 1)


class YuNet:
    """Wu, Peng and Yu 2023. One pass finds faces of about 10 to 300 px, so it looks at several scales."""

    name, sure, doubtful, sideways_doubt = "yunet", 0.7, 0.45, 1.6
    _STRIDES = (8, 16, 32)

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
            self._look(Image.new("RGB", (32, 32)))
        except Exception as error:  # A foreign graph can fail in the parser or in any operator.
            raise ModelError(f"{folder / card.file} does not run as a YuNet detector: {error}") from error

    def _look(self, image: Image.Image) -> Tensor:
        padded = image.crop((0, 0, image.width + -image.width % 32, image.height + -image.height % 32))
        feed = {self._session.get_inputs()[0].name: _tensor(padded).flip(1).contiguous().float().numpy()}
        names = [f"{part}_{stride}" for stride in self._STRIDES for part in ("cls", "obj", "bbox", "kps")]
        outputs = iter(torch.from_numpy(output[0]) for output in self._session.run(names, feed))
        found = []
        for stride, kind, presence, boxes, points in zip(self._STRIDES, *[outputs] * 4, strict=True):
            scores = (kind.clamp(0, 1) * presence.clamp(0, 1)).sqrt()
            (index,) = torch.where(scores[:, 0] > self.doubtful)
            cells = torch.stack([index % (padded.width // stride), index // (padded.width // stride)], 1)
            centres, halves = cells + boxes[index, :2], boxes[index, 2:].exp() / 2
            places = torch.cat([centres - halves, centres + halves, cells.repeat(1, 5) + points[index]], 1)
            found.append(torch.cat([places * stride, scores[index]], 1))
        return torch.cat(found)

    def scan(self, image: Image.Image, smallest: float) -> Tensor:
        level = _scaled(image, min(1, 20 / smallest))
        found = []
        while True:
            rows = self._look(level)
            rows[:, :14] *= torch.tensor([image.width / level.width, image.height / level.height] * 7)
            found.append(rows)
            if min(level.size) <= 200:
                return torch.cat(found)
            level = _scaled(level, 0.4)
