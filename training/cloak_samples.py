"""Bare and cloaked training faces as the cloak classifier meets them: shrunk, brightened, saved and aligned anew."""

import io
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from PIL import Image, ImageEnhance

from photoveil.find.align import Face, crop
from photoveil.find.cloak_classifier import Activations, readers
from photoveil_models.recognisers import Recogniser
from training.cloaked_faces import Portrait, cloaks

BARE = "bare"
BARE_FACES = 6000
_SMALLEST_SIDE = 56
"""A portrait is not shrunk to fewer pixels."""


def is_held_out(number: int) -> bool:
    """A quarter of the portraits, in runs that hold every strength."""
    return number // 25 % 4 == 0


@dataclass(frozen=True)
class Sample:
    kind: str
    number: int
    """Of its portrait."""
    square: np.ndarray
    step: float

    @property
    def held_out(self) -> bool:
        return is_held_out(self.number)


@dataclass(frozen=True)
class Versions:
    """Of one portrait, and of one kind."""

    kind: str
    number: int
    portrait: Portrait
    photos: Sequence[np.ndarray]

    def samples(self) -> Iterator[Sample]:
        """A portrait's first photo of every kind gets the same edits. A held-out one is followed by its mirror."""
        for view, pixels in enumerate(self.photos):
            dice = random.Random(f"{self.number} {view}")
            yield (sample := Sample(self.kind, self.number, *edited(pixels, self.portrait.face, dice)))
            if sample.held_out:
                yield replace(sample, square=sample.square[:, ::-1])


def bare_samples(faces: Sequence[Portrait]) -> list[Sample]:
    versions = (Versions(BARE, number, each, [each.pixels()]) for number, each in enumerate(faces[:BARE_FACES]))
    return [sample for each in versions for sample in each.samples()]


def under_cloaks(kind: str, faces: Sequence[Portrait], numbers: range, work: Path) -> Iterator[Versions]:
    """Each wears its last cloak, and its first."""
    for number, rounds in zip(numbers, cloaks([faces[number] for number in numbers], work), strict=True):
        yield Versions(kind, number, faces[number], [faces[number].wearing(rounds[each]) for each in (-1, 0)])


def edited(pixels: np.ndarray, face: Face, dice: random.Random) -> tuple[np.ndarray, float]:
    """Its aligned square and step after what people do to a photo, and a new alignment."""
    image = Image.fromarray(pixels)
    if dice.random() < 0.4:
        side = max(round(image.width * dice.uniform(0.6, 1.4)), min(image.width, _SMALLEST_SIDE))
        face, image = face.scaled(side / image.width), image.resize((side, side), dice.choice([1, 2, 3]))
    if dice.random() < 0.5:
        image = ImageEnhance.Brightness(image).enhance(dice.uniform(0.7, 1.25))
    if dice.random() < 0.6:
        image.save(file := io.BytesIO(), "JPEG", quality=dice.randint(65, 95))
        image = Image.open(file)
    moved, stretched = (complex(dice.gauss(0, deviation), dice.gauss(0, deviation)) for deviation in (1, 0.018))
    face = replace(face, centre=face.centre + face.step * moved, step=face.step * (1 + stretched))
    return crop(np.asarray(image), face)[:, :: dice.choice([1, -1])], abs(face.step)


def last_map(reader: Recogniser) -> bytes:
    """An addition to its graph that makes the last block's sum an output."""
    *_, last = (
        node for node in onnx.load_from_string(reader.card.read(reader.folder)).graph.node if node.op_type == "Add"
    )
    output = onnx.helper.make_tensor_value_info(last.output[0], onnx.TensorProto.FLOAT, None)
    return onnx.ModelProto(graph=onnx.GraphProto(output=[output])).SerializeToString()


def seen_in(samples: list[Sample]) -> Activations:
    sessions = [reader.session_with(last_map(reader)) for reader in readers()]
    squares = np.stack([sample.square for sample in samples])
    parts = [Activations.of(sessions, some) for some in np.array_split(squares, len(squares) // 100)]
    embeddings, maps = zip(*((part.embeddings, part.maps) for part in parts), strict=True)
    return Activations(*([*map(np.concatenate, zip(*each, strict=True))] for each in (embeddings, maps)))
