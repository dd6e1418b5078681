"""Tiny videos as bytes, with a place and a name in their metadata."""

import io
import itertools
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from tests.video import clips

_numbers = itertools.count()


def clip(seconds=8, format="mp4", size=(64, 48)):
    """Another one each time."""
    frames = np.random.default_rng(next(_numbers)).integers(0, 255, (seconds, *size[::-1], 3), np.uint8)
    with TemporaryDirectory() as folder:
        path, settings = Path(folder, f"clip.{format}"), {"preset": "ultrafast", "qp": "1"}
        clips.clip(path, list(frames), codec="libx264", rate=1, sound=False, settings=settings)
        return path.read_bytes()


def film():
    """Short enough for a Live Photo."""
    return clip(3, "mov")


def is_cleaned(data):
    with av.open(io.BytesIO(data)) as video:
        return bool(list(video.decode(video=0))) and "location" not in video.metadata and b"Secret" not in data
