"""The two face detectors. Each finds roughly upright faces, and answers one row a face (see `Detector`)."""

import hashlib
import io
from importlib.resources import files
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from facenet_pytorch import ONet, PNet, RNet
from PIL import Image
from torch import Tensor
from torchvision.ops import nms, roi_align

from photoveil_models.cards import DetectorCard
from photoveil_models.errors import ModelError
from photoveil_models.recognisers import frozen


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
    return torch.from_numpy(np.array(image))[None].permute(0, 3, 1, 2).float()


def _moved(boxes: Tensor, shifts: Tensor) -> Tensor:
    return boxes + shifts * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)


def _squared(boxes: Tensor) -> Tensor:
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).amax(1, keepdim=True) / 2
    return torch.cat([centres - halves, centres + halves], 1)


_MTCNN_FILES = {
    PNet: ("pnet.pt", "a2a71925e0b9996a42f63e47efc1ca19043e69558b5c523b978d611dfae49c8f"),
    RNet: ("rnet.pt", "bbb937de72efc9ef83b186c49f5f558467a1d7e3453a8ece0d71a886633f6a86"),
    ONet: ("onet.pt", "165bfbe42940416ccfb977545cf0e976d5bf321f67083ae2aaaa5c764280118d"),
}


def _mtcnn_stage(kind: type[torch.nn.Module], device: torch.device) -> torch.nn.Module:
    # These files predate the format that torch can load safely, so only the very bytes that we know are unpickled.
    name, sha256 = _MTCNN_FILES[kind]
    data = (files("facenet_pytorch") / "data" / name).read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise ModelError(f"The face detector's {name} is damaged. Install facenet-pytorch 2.5.3 again.")
    net = kind(pretrained=False)
    net.load_state_dict(torch.load(io.BytesIO(data), weights_only=False))
    return frozen(net, device)


class Mtcnn:
    """The cascade of Zhang et al. 2016 over facenet-pytorch's nets, with each stage's crops in one batch."""

    name, sure, doubtful, sideways_doubt = "mtcnn", 0.85, 0.6, 8.0

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._propose, self._refine, self._decide = (_mtcnn_stage(kind, device) for kind in _MTCNN_FILES)

    def _input(self, image: Image.Image) -> Tensor:
        return _tensor(image).to(self._device).sub_(127.5).div_(128)

    def _proposals(self, image: Image.Image, smallest: float) -> Tensor:
        found = [torch.empty(0, 5)]
        level = _scaled(image, 12 / smallest)
        while min(level.size) >= 12:
            shifts, scores = (output[0].cpu() for output in self._propose(self._input(level)))
            rows, columns = torch.where(scores[1] > 0.6)
            corners = torch.stack([columns, rows], 1) * 2.0
            boxes, scores = torch.cat([corners, corners + 12], 1), scores[1, rows, columns]
            scale = torch.tensor([image.width / level.width, image.height / level.height] * 2)
            moved = _moved(boxes, shifts[:, rows, columns].T) * scale
            found.append(torch.cat([moved, scores[:, None]], 1)[nms(boxes, scores, 0.5)])
            level = _scaled(level, 0.709)
        rows = torch.cat(found)
        return rows[nms(rows[:, :4], rows[:, 4], 0.7), :4]

    def _judge(self, net: torch.nn.Module, pixels: Tensor, boxes: Tensor, side: int) -> list[Tensor]:
        answers = [net(roi_align(pixels, [part.to(self._device)], side, aligned=True)) for part in boxes.split(128)]
        return [torch.cat(column).cpu() for column in zip(*answers, strict=True)]

    def scan(self, image: Image.Image, smallest: float) -> Tensor:
        scale = min(1, 24 / smallest)
        image = _scaled(image, scale)
        boxes = _squared(self._proposals(image, smallest * scale))
        pixels = self._input(image).contiguous()
        if len(boxes):
            shifts, scores = self._judge(self._refine, pixels, boxes, 24)
            kept = nms(boxes, scores[:, 1], 0.7)
            boxes = _squared(_moved(boxes, shifts)[kept[scores[kept, 1] > 0.6]])
        if not len(boxes):
            return torch.empty(0, 15)
        shifts, points, scores = self._judge(self._decide, pixels, boxes, 48)
        points = boxes[:, None, :2] + points.view(-1, 2, 5).mT * (boxes[:, None, 2:] - boxes[:, None, :2])
        return torch.cat([_moved(boxes, shifts) / scale, points.flatten(1) / scale, scores[:, 1:]], 1)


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
        feed = {self._session.get_inputs()[0].name: _tensor(padded).flip(1).contiguous().numpy()}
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
