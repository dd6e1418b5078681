"""A scraper's view of a photo. It shares no alignment code with the product, so that it shares no mistake."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity
from skimage.transform import estimate_transform, warp

from photoveil.find.align import SIDE, TEMPLATE
from photoveil.find.detect import overlap
from photoveil.options import Box
from photoveil_models.cards import DetectorCard, RecogniserCard, read_cards
from photoveil_models.detectors import load_detector
from photoveil_models.recognisers import Recogniser, unit

Found = tuple[bytes, Image.Image, np.ndarray]
"""A photo's file, its picture, and its central face's landmarks."""


def pairs(shared: Path, name: str, count: int) -> Iterator[tuple[bytes, bytes]]:
    """Photos `a` and `b` of the last `count` people of `lfw` or `studio`. Settings are chosen on LFW's first 195."""
    with zipfile.ZipFile(shared / "data" / f"faces-{name}.zip") as archive:
        for first in sorted(file for file in archive.namelist() if file.endswith("_a.jpg"))[-count:]:
            yield archive.read(first), archive.read(first.replace("_a.", "_b."))


def with_further_photos(shared: Path) -> Iterator[list[bytes]]:
    """All photos of each of LFW's people who has more than two."""
    with zipfile.ZipFile(shared / "data" / "faces-lfw.zip") as archive:
        for _, files in groupby(sorted(archive.namelist()), lambda file: file.rpartition("_")[0]):
            if len(photos := [archive.read(file) for file in files if file.endswith(".jpg")]) > 2:
                yield photos


def whole_photos(shared: Path, of_set: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(shared / "data" / f"{of_set}.zip") as archive:
        for name in sorted(file for file in archive.namelist() if file.endswith((".jpg", ".webp"))):
            yield name, archive.read(name)


def group_photos(shared: Path) -> Iterator[tuple[str, bytes]]:
    return whole_photos(shared, "groups")


def save_sheet(path: Path, pictures: Sequence[np.ndarray], across: int) -> None:
    """Pictures of one size, in rows."""
    height, width = pictures[0].shape[:2]
    sheet = Image.new("RGB", (across * width, -(-len(pictures) // across) * height))
    for number, picture in enumerate(pictures):
        sheet.paste(Image.fromarray(picture.astype(np.uint8)), (number % across * width, number // across * height))
    sheet.save(path)


def opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data)).convert("RGB")


def posted(image: Image.Image, longest: int = 1080, format: str = "JPEG") -> Image.Image:
    image, file = image.copy(), io.BytesIO()
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    image.save(file, format, quality=75)
    return opened(file.getvalue())


def aligned(image: Image.Image, landmarks: np.ndarray, size: int = SIDE, zoom: float = 1) -> np.ndarray:
    template = (np.stack([TEMPLATE.real, TEMPLATE.imag], 1) - SIDE / 2) * zoom + SIDE / 2
    transform = estimate_transform("similarity", landmarks * image.size, template * size / SIDE)
    return warp(np.asarray(image), transform.inverse, output_shape=(size, size), preserve_range=True)


def similarity(first: np.ndarray, second: np.ndarray) -> float:
    return float(structural_similarity(first, second, channel_axis=2, data_range=255))


def _surest(rows: np.ndarray, image: Image.Image) -> np.ndarray | None:
    return (rows[rows[:, 14].argmax(), 4:14].reshape(5, 2) - 0.5) / image.size if len(rows) else None


class Scraper:
    def __init__(self, shared: Path, *folders: str) -> None:
        models = shared / "models"
        (card,) = read_cards(models / "detector").values()
        assert isinstance(card, DetectorCard)
        self.detector = load_detector(card, models / "detector")
        self.recognisers: list[Recogniser] = [
            Recogniser(name, card, models / folder)
            for folder in folders
            for name, card in read_cards(models / folder).items()
            if isinstance(card, RecogniserCard)
        ]

    def landmarks(self, image: Image.Image) -> np.ndarray | None:
        """The central face's five points, as shares of the photo's size."""
        rows = self.detector.scan(image, max(20, image.width / 16))
        central = rows[
            (rows[:, :2] < np.divide(image.size, 2)).all(1) & (rows[:, 2:4] > np.divide(image.size, 2)).all(1)
        ]
        return _surest(central, image)

    def found_pairs(self, shared: Path, name: str, count: int) -> Iterator[tuple[int, Found, Found]]:
        """The `pairs` in which both central faces are found, each with its number among all of them."""
        for number, (first, second) in enumerate(pairs(shared, name, count)):
            a, b = opened(first), opened(second)
            in_a, in_b = self.landmarks(a), self.landmarks(b)
            if in_a is not None and in_b is not None:
                yield number, (first, a, in_a), (second, b, in_b)

    def landmarks_in(self, image: Image.Image, boxes: Sequence[Box]) -> list[np.ndarray | None]:
        """As `landmarks`, for the face in each box."""
        rows = self.detector.scan(image, 14)
        found = [(round(x), round(y), round(right - x), round(bottom - y)) for x, y, right, bottom in rows[:, :4]]
        near = [rows[np.array([overlap(box, other)[1] > 0.4 for other in found], bool)] for box in boxes]
        return [_surest(each, image) for each in near]

    def embed(self, image: Image.Image, otherwise: np.ndarray) -> np.ndarray:
        """One embedding a recogniser. `otherwise` are the landmarks to use if no face is found."""
        found = self.landmarks(image)
        return self.embed_at(image, otherwise if found is None else found)

    def embed_at(self, image: Image.Image, landmarks: np.ndarray) -> np.ndarray:
        embeddings = np.empty(len(self.recognisers), object)
        for index, r in enumerate(self.recognisers):
            face = aligned(image, landmarks, r.card.size, r.card.zoom)
            embeddings[index] = unit(r.raw(face.transpose(2, 0, 1)[None]))[0]
        return embeddings

    def matches(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.array([a @ b > r.threshold for r, a, b in zip(self.recognisers, first, second, strict=True)])
