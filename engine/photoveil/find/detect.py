"""Every face of a photo: tiny or huge, dim, cut or sideways.

A wide search finds what may be a face. Each find is then looked at again, upright, lit and at one size, which gives its
box and landmarks, and a net of another kind says whether it is a person's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from PIL import Image

from photoveil.find.align import SIDE, Face, crop
from photoveil.media.image import shrink
from photoveil.options import Box
from photoveil.runtime.parallel import all_of
from photoveil_models.detectors import Detector, personhood, suppress_overlaps
from photoveil_models.finder_nets import SECOND_LOOK_SIDE

PLAIN, SURE, DOUBTFUL = 0.8, 0.5, 0.45
"""The scores from which a find is a face in any photo, a face in a crowd, and shown at all."""
_DOUBT = 0.25
"""How far a doubtful find may fall short of a face."""
_COMPANY = 0.1
"""What each plain face takes off the score that the others need: among people, a weak find is mostly a person too."""
_WORTH_A_LOOK, _WORTH_A_TURN = 0.35, 0.6
"""The first scores from which an upright find, and a turned one, get the closer look."""
_CLEAR = 0.9
"""From this score the closer look counts alone: the search sees a small face in few pixels."""
_SIDEWAYS_DOUBT = 0.05
"""Most photos are upright, so a find in a turned one has to be surer."""
_SEARCHED_WIDTH = 16
"""Of the smallest face, once the photo is reduced for the search."""
_SIDEWAYS_LENGTH = 400
_CLOSE_SIDE, _CLOSE_REACH = 128, 1.8
"""The closer look's square: in pixels, and as a multiple of the face's height."""
_LEANING_REACH, _MOST_LEANED_ON = 2.5, 8
"""The square in which a head may lean on a face, as a multiple of its height, and how many faces get that look."""
_TURNS = {1j: Image.Transpose.ROTATE_90, -1: Image.Transpose.ROTATE_180, -1j: Image.Transpose.ROTATE_270}
"""For each way of turning the photo, the factor that turns a point back."""


def overlap(first: Box, second: Box) -> tuple[float, float]:
    """The shared area as a share of the smaller box, and of the larger."""
    width, height = (
        max(0, min(first[i] + first[i + 2], second[i] + second[i + 2]) - max(first[i], second[i])) for i in (0, 1)
    )
    smaller, larger = sorted(max(1, box[2] * box[3]) for box in (first, second))
    return width * height / smaller, width * height / larger


@dataclass(frozen=True)
class Find:
    face: Face
    """Its box may reach beyond the photo."""
    score: float
    sideways: bool = False

    @classmethod
    def of(cls, row: np.ndarray, origin: complex, step: complex) -> "Find":
        """A detector's row, where its pixel z is the photo's `origin + step * z`."""
        points = origin + step * (row[0:14:2] + 1j * row[1:14:2])
        (wide, high), lying = (row[2:4] - row[:2]) * abs(step), (step.imag / abs(step)) ** 2
        size = complex(wide + lying * (high - wide), high + lying * (wide - high))
        corner = points[:2].mean() - size / 2
        box = round(corner.real), round(corner.imag), max(1, round(size.real)), max(1, round(size.imag))
        return cls(Face.from_landmarks(box, points[2:]), float(row[14]))

    def within(self, shape: tuple[int, ...]) -> Face | None:
        x, y, width, height = self.face.box
        left, top, right, bottom = max(0, x), max(0, y), min(shape[1], x + width), min(shape[0], y + height)
        return (
            replace(self.face, box=(left, top, right - left, bottom - top)) if left < right and top < bottom else None
        )


def _distinct(rows: np.ndarray, origin: complex, step: complex) -> list[Find]:
    kept = suppress_overlaps(torch.from_numpy(rows[:, :4]), torch.from_numpy(rows[:, 14]), 0.3)
    return [Find.of(rows[row], origin, step) for row in kept.tolist()]


def search(detector: Detector, image: Image.Image, shape: tuple[int, ...], turn: complex = 1) -> list[Find]:
    """What may be a face in a photo of that shape, of which `image` is a reduced copy."""
    scale = max(shape[:2]) / max(image.size)
    origin = {1: 0, 1j: image.width, -1: complex(*image.size), -1j: image.height * 1j}[turn] * scale
    rows = detector.scan(image if turn == 1 else image.transpose(_TURNS[turn]), _SEARCHED_WIDTH, _WORTH_A_LOOK)
    return _distinct(rows.double().numpy(), origin, complex(turn * scale))


def _around(
    detector: Detector, pixels: np.ndarray, box: Box, turn: complex, reach: float
) -> tuple[np.ndarray, complex, complex]:
    """The rows found in a turned and lit square around the box, with the `origin` and `step` of its pixels."""
    x, y, width, height = box
    centre, step = complex(x + width / 2, y + height / 2), turn * max(width, height) * reach / _CLOSE_SIDE
    square = crop(pixels, Face(box, centre, step * _CLOSE_SIDE / SIDE), _CLOSE_SIDE)
    middle = square[_CLOSE_SIDE // 3 : -_CLOSE_SIDE // 3 : 2, _CLOSE_SIDE // 3 : -_CLOSE_SIDE // 3 : 2]
    if (gain := min(8, 60 / (middle.mean() + 1))) > 1:
        square = (np.arange(256) * gain).clip(0, 255).astype(np.uint8)[square]
    return detector.look(square, _WORTH_A_LOOK), centre - step * _CLOSE_SIDE * (0.5 + 0.5j), step


def _turn(face: Face) -> complex:
    return face.step / abs(face.step) if face.step else 1


def closer(detector: Detector, pixels: np.ndarray, face: Face, slack: float = 0.15) -> Find | None:
    """The best find of about that size, whose middle is within `slack` of the square from the box's."""
    rows, origin, step = _around(detector, pixels, face.box, _turn(face), _CLOSE_REACH)
    off, size = np.abs((rows[:, :2] + rows[:, 2:4]) / 2 / _CLOSE_SIDE - 0.5).max(1), (rows[:, 2:4] - rows[:, :2]).max(1)
    rows = rows[(off < slack) & (size > 0.3 * _CLOSE_SIDE)]
    if not len(rows):
        return None
    best = rows[rows[:, 14].argmax()]
    # The cells that agree on the face are steadier together than the best of them alone.
    rows = rows[np.abs(rows[:, :4] - best[:4]).max(1) < 0.08 * _CLOSE_SIDE]
    mean = np.append(np.average(rows[:, :14], 0, rows[:, 14] ** 4), best[14])
    return Find.of(mean, origin, step)


def _leaning_on(detector: Detector, pixels: np.ndarray, face: Face) -> list[Find]:
    """A head that kisses a face or rests against it is half hidden, and tilted too far for the wide search."""
    finds = []
    for tilt in (1j**0.5, 1j**-0.5):
        rows, origin, step = _around(detector, pixels, face.box, _turn(face) * tilt, _LEANING_REACH)
        finds += [replace(find, sideways=True) for find in _distinct(rows[rows[:, 14] > _WORTH_A_TURN], origin, step)]
    return finds


def _judged(detector: Detector, pixels: np.ndarray, find: Find) -> Find:
    again = closer(detector, pixels, find.face) or replace(find, score=_WORTH_A_LOOK / 2)
    person = personhood(crop(pixels, again.face, SECOND_LOOK_SIDE))
    seen = again.score if again.score >= _CLEAR else (find.score + again.score) / 2
    score = seen + 0.04 * float(np.clip(person, -6, 2))
    return Find(again.face, score - _SIDEWAYS_DOUBT * find.sideways)


def _repeats(face: Face, others: Iterable[Face]) -> bool:
    shares = (overlap(face.box, other.box) for other in others)
    return any(larger > 0.45 or (smaller > 0.6 and larger > 0.1) for smaller, larger in shares)


def _added(detector: Detector, pixels: np.ndarray, judged: Sequence[Find], finds: Iterable[Find]) -> list[Find]:
    """Those already judged and the new ones, best first. A plain face is not looked at twice."""
    judged, plain = [*judged], [find.face for find in judged if find.score >= PLAIN]
    for find in sorted(finds, key=lambda find: _SIDEWAYS_DOUBT * find.sideways - find.score):
        if not _repeats(find.face, plain):
            judged.append(find := _judged(detector, pixels, find))
            if find.score >= PLAIN:
                plain.append(find.face)
    return sorted(judged, key=lambda find: -find.score)


def _all_ways(detector: Detector, image: Image.Image, shape: tuple[int, ...]) -> list[Find]:
    """The three other ways up are searched from a twenty-fifth of the photo's length, unless it plainly lies so."""
    small = Image.fromarray(shrink(np.asarray(image), _SIDEWAYS_LENGTH))
    searches = [partial(search, detector, small, shape, turn) for turn in _TURNS]
    upright, *turned = all_of([partial(search, detector, image, shape), *searches])
    weights = [sum(max(0, find.score - 0.8) for find in finds) for finds in (upright, *turned)]
    if way := int(np.argmax(weights)):
        turned[way - 1], upright = upright, search(detector, image, shape, list(_TURNS)[way - 1])
    return upright + [replace(find, sideways=True) for finds in turned for find in finds if find.score > _WORTH_A_TURN]


def find_faces(
    detector: Detector, pixels: np.ndarray, *, eager: bool = False, doubtful: bool = False, quick: bool = False
) -> list[Face]:
    """From left to right. The search starts at 20 px, rising with the photo's size to 48 px at 4,800 px.

    `doubtful` adds the doubtful finds, and `eager` smaller ones as well. `quick` looks only one way up, on this thread.
    """
    length = max(pixels.shape[:2])
    smallest = float(np.clip(length / 100, 20, 48)) * (0.7 if eager else 1)
    reduced = round(length * _SEARCHED_WIDTH / smallest)
    image = Image.fromarray(shrink(pixels, reduced) if reduced < 0.8 * length - 1 else pixels)
    finds = (search if quick else _all_ways)(detector, image, pixels.shape)
    finds = _added(detector, pixels, [], (find for find in finds if max(find.face.box[2:]) >= 0.6 * smallest))
    plain = sorted((find.face for find in finds if find.score >= PLAIN), key=lambda face: -face.box[3])
    if not quick:
        leaning = all_of([partial(_leaning_on, detector, pixels, face) for face in plain[:_MOST_LEANED_ON]])
        finds = _added(detector, pixels, finds, (find for each in leaning for find in each))
    sure = max(SURE, PLAIN - _COMPANY * len(plain))
    shown = DOUBTFUL if eager else max(DOUBTFUL, sure - _DOUBT)
    faces: list[Face] = []
    for find in finds:
        # What is both tiny and doubtful is not worth anyone's look.
        least = shown if eager or (doubtful and min(find.face.box[2:]) >= 0.8 * smallest) else sure
        if find.score >= least and (face := find.within(pixels.shape)) and not _repeats(face, faces):
            faces.append(replace(face, doubtful=find.score < sure))
    return sorted(faces, key=lambda face: face.box)


def find_near(detector: Detector, pixels: np.ndarray, faces: Sequence[Face]) -> list[Face | None]:
    """Where each face is now, if it has moved by under a third of its height. None if it is gone."""
    finds = (closer(detector, pixels, face, 0.2) for face in faces)
    return [find.within(pixels.shape) if find and find.score >= DOUBTFUL else None for find in finds]


def find_again(detector: Detector, pixels: np.ndarray, face: Face) -> Face:
    """The face with its landmarks found anew, as a scraper would find them. Unchanged if they cannot be."""
    (found,) = find_near(detector, pixels, [face])
    return replace(face, centre=found.centre, step=found.step) if found else face
