"""The values that pass between reading and writing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Header:
    format: str
    width: int
    height: int
    """Of the first frame, upright."""
    frames: int
    pixels: int
    """Over all frames: pages may differ in size."""


@dataclass(frozen=True)
class Timing:
    durations: tuple[float, ...]
    """Milliseconds for each frame."""
    plays: int
    """0 is for ever."""


@dataclass(frozen=True)
class Compression:
    """How the source was compressed, so that the output can be about as large."""

    file_size: int
    lossless: bool
    tables: tuple[np.ndarray, ...]
    """A JPEG's upright 8 x 8 quantisation steps, for luminance and chrominance."""
    subsampling: str


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a photo, to be edited in place."""

    index: int
    pixels: np.ndarray = field(repr=False)
    """H x W x 3 uint8, upright; black where fully transparent."""
    alpha: np.ndarray | None = field(repr=False)
    """H x W uint8, or None if it is opaque."""
    grey: bool
    """It will be written without colour."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Photo:
    frames: tuple[np.ndarray, ...] = field(repr=False)
    """Each H x W x 3 uint8, upright and writable; black where fully transparent. Pages may differ in size."""
    alphas: tuple[np.ndarray | None, ...] = field(repr=False)
    """For each frame H x W uint8, or None where it is opaque."""
    grey: bool
    format: str
    compression: Compression
    timing: Timing | None
    profile: bytes | None = field(repr=False)
    """The ICC profile of `frames`, built by us. None means sRGB."""
    png_gamma: bytes = field(repr=False)
    """The PNG chunks that `profile` stands for, if the source described its colours that way."""
    dpi: tuple[float, float] | None
    credit: Mapping[str, str] = field(repr=False)
    sphere: bytes = field(repr=False)
    """The XMP that makes it a panorama, built by us; empty for any other photo."""
    removed_metadata: tuple[str, ...]
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Frame]:
        for index, (pixels, alpha) in enumerate(zip(self.frames, self.alphas, strict=True)):
            yield Frame(index, pixels, alpha, self.grey)


@dataclass(frozen=True)
class Encoded:
    data: bytes = field(repr=False)
    format: str
    warnings: tuple[str, ...]
    removed_metadata: tuple[str, ...]
