"""Every face of a photo: tiny, huge or sideways."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from photoveil.options import Box
from photoveil.regions.align import SIDE, Face, crop
from photoveil.runtime.lanes import both
from photoveil_models.detectors import Detector

_TURNS = {1j: Image.Transpose.ROTATE_90, -1: Image.Transpose.ROTATE_180, -1j: Image.Transpose.ROTATE_270}
"""For each way of turning the photo, the factor that turns a point back."""


def overlap(first: Box, second: Box) -> tuple[float, float]:
    """The shared area as a share of the smaller box, and of the larger."""
    width, height = (
        max(0, min(first[i] + first[i + 2], second[i] + second[i + 2]) - max(first[i], second[i])) for i in (0, 1)
    )
    smaller, larger = sorted(max(1, box[2] * box[3]) for box in (first, second))
    return width * height / smaller, width * height / larger


def _faces(rows: Tensor, origin: complex, step: complex, shape: tuple[int, ...]) -> list[tuple[float, Face]]:
    """A detector's rows as scored faces, where its pixel z is the photo's `origin + step * z`."""
    faces = []
    for row in rows.double().numpy():
        points = origin + step * (row[0:14:2] + 1j * row[1:14:2])
        left, right = np.clip(sorted(points[:2].real), 0, shape[1]).round().astype(int).tolist()
        top, bottom = np.clip(sorted(points[:2].imag), 0, shape[0]).round().astype(int).tolist()
        if left < right and top < bottom:
            faces.append((row[14], Face.from_landmarks((left, top, right - left, bottom - top), points[2:])))
    return faces


def _sideways(detector: Detector, image: Image.Image, scale: float, shape: tuple[int, ...]) -> list[tuple[float, Face]]:
    """Three more looks, so on a reduced copy: they find faces from a twenty-fifth of the photo's length."""
    smallest = max(40 / scale, max(image.size) / 25)
    factor = max(1, int(smallest / 24))
    small = image.reduce(factor)
    origins = {1j: small.width, -1: complex(*small.size), -1j: small.height * 1j}
    found = []
    for turn, method in _TURNS.items():
        rows = detector.scan(small.transpose(method), smallest / factor)
        # Most photos are upright, so such a find has to be surer than an upright one.
        rows[:, 14] = 1 - (1 - rows[:, 14]) * detector.sideways_doubt
        found += _faces(rows, origins[turn] * factor * scale, turn * factor * scale, shape)
    return found


@torch.no_grad()
def find_faces(
    detector: Detector, pixels: np.ndarray, *, eager: bool = False, doubtful: bool = False, quick: bool = False
) -> list[Face]:
    """From left to right. The search starts at 20 px, rising with the photo's size to 48 px at 4,800 px."""
    smallest = float(np.clip(max(pixels.shape) / 100, 20, 48)) * (0.7 if eager else 1)
    factor = max(1, int(smallest / 16))
    image = Image.fromarray(pixels).reduce(factor)
    upright, turned = both(
        lambda: _faces(detector.scan(image, smallest / factor), 0, factor, pixels.shape),
        lambda: [] if quick else _sideways(detector, image, factor, pixels.shape),
    )
    faces: list[Face] = []
    for score, face in sorted(upright + turned, key=lambda pair: -pair[0]):
        shares = (overlap(face.box, other.box) for other in faces)
        repeated = any(larger > 0.45 or (smaller > 0.6 and larger > 0.1) for smaller, larger in shares)
        if score >= (detector.doubtful if eager or doubtful else detector.sure) and not repeated:
            faces.append(replace(face, doubtful=bool(score < detector.sure)))
    return sorted(faces, key=lambda face: face.box)


def _near(detector: Detector, pixels: np.ndarray, face: Face) -> Face | None:
    zoom = 0.55
    rows = detector.scan(Image.fromarray(crop(pixels, face, SIDE, zoom)), 28)
    step = face.step / zoom
    found = _faces(rows[rows[:, 14] >= detector.doubtful], face.centre - step * SIDE * (0.5 + 0.5j), step, pixels.shape)
    near = [pair for pair in found if abs(pair[1].centre - face.centre) < 30 * abs(face.step)]
    return max(near, key=lambda pair: pair[0], default=(0, None))[1]


@torch.no_grad()
def find_near(detector: Detector, pixels: np.ndarray, faces: Sequence[Face]) -> list[Face | None]:
    """Where each face is now, if it has moved by under a third of its width. None if it is gone."""
    return [_near(detector, pixels, face) for face in faces]


def find_again(detector: Detector, pixels: np.ndarray, face: Face) -> Face:
    """The face with its landmarks found anew, as a scraper would find them. Unchanged if they cannot be."""
    (found,) = find_near(detector, pixels, [face])
    return replace(face, centre=found.centre, step=found.step) if found else face
