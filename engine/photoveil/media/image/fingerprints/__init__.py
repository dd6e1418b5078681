"""Knows our own output by its picture, with no mark in the file. docs/own-work.md has the method."""

import io
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from PIL import Image

from photoveil.action_table import ACTIONS
from photoveil.media.image.decoding import bands, decode, read_pixels, upright
from photoveil.media.image.encoding import images, on_white
from photoveil.media.image.fingerprints import keys, traces
from photoveil.media.image.fingerprints.changes import Distances, StoredChange, place_of
from photoveil.media.image.fingerprints.outline import Outline
from photoveil.media.image.limits import refusing_when_memory_ends
from photoveil.media.image.photo import Frame, Photo
from photoveil.media.image.source import open_source
from photoveil.report import FaceReport, Report

__all__ = ["Fingerprint", "Kinship", "compare", "lookup_keys", "make", "traces_in"]

VERSION = 1

Kinship = Literal["output", "original", "edited", "other"]
"""`edited` holds our change in places, or too faintly to be sure of. It is not protected."""

_COUNT = struct.Struct(">H")
_FINEST_OF_OUTPUT, _FINEST_OF_ORIGINAL = 512, 128  # Cells along the longer side. The output must match closely.
_SIGNED_WIDTH = 48  # From about this many pixels, a face's signature knows it well.
_SIDE_FOR_KEYS = 500  # A JPEG is decoded at a half, a quarter or an eighth of its size, as long as it keeps this.


@dataclass(frozen=True)
class Fingerprint:
    data: bytes = field(repr=False)
    """Its first byte is its version."""
    keys: tuple[int, ...]
    """The output's and the original's, which may be one. Each fits a signed 64-bit column."""


@dataclass(frozen=True)
class _Frame:
    output: Outline
    original: Outline
    changes: Sequence[StoredChange]

    def to_bytes(self) -> bytes:
        changes = b"".join(change.to_bytes() for change in self.changes)
        return self.output.to_bytes() + self.original.to_bytes() + _COUNT.pack(len(self.changes)) + changes

    @classmethod
    def read(cls, file: io.BytesIO) -> "_Frame":
        output, original = Outline.read(file), Outline.read(file)
        (count,) = _COUNT.unpack(file.read(_COUNT.size))
        return cls(output, original, [StoredChange.read(file) for _ in range(count)])


def _grey(photo: Photo, frame: Frame) -> Image.Image:
    from photoveil_models.opencv import cv2

    if frame.alpha is None:
        return Image.fromarray(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY))
    grey = Image.new("L", frame.pixels.shape[1::-1])
    for band in bands(*grey.size):
        (image,) = images(replace(photo, frames=(frame.pixels[band],), alphas=(frame.alpha[band],)))
        grey.paste(on_white(image).convert("L"), (0, band.start))
    return grey


def _greys(data: bytes) -> list[Image.Image]:
    photo = decode(data)
    return [_grey(photo, frame) for frame in photo]


def _outlined(data: bytes, finest: int) -> list[tuple[Image.Image, Outline]]:
    return [(grey, Outline.of(grey, finest)) for grey in _greys(data)]


def _treated(report: Report) -> list[FaceReport]:
    return [face for face in report.faces if face.action != "keep" and face.verdict != "negligible"]


def _hidden(report: Report) -> bool:
    return report.retrieval is not None and report.retrieval.tried


def _changes(before: Image.Image, after: Image.Image, frame: int, report: Report) -> Iterator[StoredChange]:
    for face in _treated(report):
        if face.frame == frame and (change := StoredChange.of(before, after, face.box)).size:
            yield change
    if _hidden(report) and (change := StoredChange.of(before, after, (0, 0, *after.size))).exceeds_saving_noise:
        yield change


@refusing_when_memory_ends()
def make(original: bytes, output: bytes, report: Report) -> Fingerprint | None:
    """None if the picture was not changed, so that protecting it again would undo nothing."""
    if not _treated(report) and not _hidden(report):
        return None
    with ThreadPoolExecutor(1) as beside:
        coming = beside.submit(_outlined, original, _FINEST_OF_ORIGINAL)
        afters, befores = _outlined(output, _FINEST_OF_OUTPUT), coming.result()
    frames = [
        _Frame(ours, theirs, list(_changes(before, after, index, report)))
        for index, ((before, theirs), (after, ours)) in enumerate(zip(befores, afters, strict=True))
    ]
    if not any(frame.changes for frame in frames):
        return None
    data = b"".join([bytes([VERSION]), _COUNT.pack(len(frames)), *(frame.to_bytes() for frame in frames)])
    return Fingerprint(data, tuple(dict.fromkeys(keys.of(grey) for grey, _ in (afters[0], befores[0]))))


@refusing_when_memory_ends()
def lookup_keys(data: bytes) -> tuple[int, ...]:
    """At most 512 keys. A fingerprint that has none of them need not be compared."""
    source = replace(open_source(data), orientation=1)  # The keys are those of every turn.
    drafted = source.header.format == "jpeg" and source.image.draft(None, (_SIDE_FOR_KEYS, _SIDE_FOR_KEYS))
    photo = read_pixels(source, len(data), count=1)
    grey = _grey(photo, next(iter(photo)))
    width, height = drafted[1][2:] if drafted else grey.size  # A reduced JPEG's last pixels reach past its edge.
    return keys.near(grey, (0, 0, width / grey.width, height / grey.height))


def _frames(stored: bytes) -> list[_Frame]:
    """No frames for a fingerprint that is damaged, or of another version."""
    file = io.BytesIO(stored)
    try:
        version, count = struct.unpack(">BH", file.read(3))
        return [_Frame.read(file) for _ in range(count if version == VERSION else 0)]
    except struct.error:
        return []


def traces_in(stored: bytes, report: Report, *, signed: bool) -> bytes | None:
    """Of the output's cloaked and replaced faces. If it was `signed`, only of those that its signature may miss."""
    faces = [face for face in _treated(report) if ACTIONS[face.action].optimised]
    faces, rows = [face for face in faces if not signed or face.box[2] < _SIGNED_WIDTH], b""
    for index, frame in enumerate(_frames(stored)):
        places = [place_of(face.box, frame.output.size) for face in faces if face.frame == index]
        rows += traces.traces_of([change for change in frame.changes if change.place in places], frame.output.size)
    return traces.VERSION + rows if rows else None


def _kinship(frames: Sequence[_Frame], greys: Sequence[Image.Image]) -> Kinship:
    pairs = list(zip(frames, greys, strict=True))
    found = [far for frame, grey in pairs for change in frame.changes if (far := change.distances(grey))]
    if not found:
        return "other"
    ours = [far.is_output for far in found]
    overall = Distances.pooled(found)
    if overall.leans_to_output and all(frame.output.fits(grey) for frame, grey in pairs):
        return "output" if all(ours) else "edited"
    if any(ours):
        return "edited"
    return "original" if overall.is_original and all(frame.original.fits(grey) for frame, grey in pairs) else "other"


@refusing_when_memory_ends()
def compare(data: bytes, stored: Sequence[bytes]) -> list[Kinship]:
    """What a file is to each of these `Fingerprint.data`. It may have been turned or mirrored."""
    greys, prints = _greys(data), [_frames(one) for one in stored]
    answers: list[Kinship] = ["other"] * len(stored)
    for orientation in range(1, 9):
        undecided = [at for at, frames in enumerate(prints) if answers[at] == "other" and len(frames) == len(greys)]
        turned = [Image.fromarray(upright(np.asarray(grey), orientation)) for grey in greys] if undecided else []
        for at in undecided:
            if prints[at][0].output.has_shape_of(turned[0]):
                answers[at] = _kinship(prints[at], turned)
    return answers
