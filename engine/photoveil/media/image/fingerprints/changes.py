"""On which side of one change a picture lies: that of the output, or that of the original."""

import io
import struct
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from PIL import Image

from photoveil.media.image.fingerprints.waves import Place, amplitudes, apart, wrapped
from photoveil.options import Box

BANDS = (5, 8, 13, 24)  # Half waves across the box. A copy shows a band if it has two pixels for each.
WAVES_PER_BAND = 12  # The waves kept of each band: those that the change moved most.
FADE = 0.25
PERIOD = 4.0  # Grey levels: several times a cloak's amplitudes, and less than a face's own.
_MAX_ALONG, _MAX_ASIDE = 0.25, 0.9  # How far a copy may stray, in lengths of the change: along it, and at all.
_MAX_NOISE = 0.45  # Grey levels. An unrelated picture is 1.15 away, as its remainders are random.
_FAINTEST = 0.03
COUNT = len(BANDS) * WAVES_PER_BAND
_LAYOUT = struct.Struct(f">4f{2 * COUNT}s{COUNT}s{COUNT}s")


def _size(differences: np.ndarray) -> float:
    return float(np.sqrt(np.mean(differences**2)))


def place_of(box: Box, size: tuple[int, int]) -> Place:
    """Rounded as it is stored."""
    x, y, width, height = box
    left, top, right, bottom = np.divide([x, y, x + width, y + height], size * 2, dtype=np.float32).clip(0, 1).tolist()
    return left, top, right, bottom


def _waves(grey: Image.Image, place: Place) -> np.ndarray:
    return amplitudes(grey, place, BANDS[-1], FADE).ravel()


@dataclass(frozen=True)
class Distances:
    """Root mean squares, in grey levels."""

    to_output: float
    to_original: float
    between: float

    @classmethod
    def pooled(cls, parts: Sequence["Distances"]) -> "Distances":
        return cls(*map(_size, np.transpose([astuple(part) for part in parts])))

    def _is_near_end(self, near: float, far: float) -> bool:
        along = near**2 - far**2 + self.between**2  # The law of cosines.
        return along < 2 * _MAX_ALONG * self.between**2 and near < min(_MAX_ASIDE * self.between, _MAX_NOISE)

    @property
    def is_output(self) -> bool:
        return self._is_near_end(self.to_output, self.to_original)

    @property
    def is_original(self) -> bool:
        return self._is_near_end(self.to_original, self.to_output)

    @property
    def leans_to_output(self) -> bool:
        return self.to_output < self.to_original


@dataclass(frozen=True)
class StoredChange:
    place: Place
    chosen: np.ndarray
    output: np.ndarray
    original: np.ndarray

    @classmethod
    def of(cls, before: Image.Image, after: Image.Image, box: Box) -> "StoredChange":
        place = place_of(box, after.size)
        output, original = (wrapped(_waves(grey, place), PERIOD) for grey in (after, before))
        order = np.argsort(-np.abs(apart(output, original, PERIOD)), kind="stable")
        order = order[order > 0]  # The mean level is the first thing that a conversion of colours moves.
        bands = np.searchsorted(BANDS, np.maximum(*np.divmod(order, BANDS[-1])), side="right")
        chosen = np.concatenate([order[bands == band][:WAVES_PER_BAND] for band in range(len(BANDS))])
        return cls(place, chosen, output[chosen], original[chosen])

    @property
    def size(self) -> float:
        return _size(apart(self.output, self.original, PERIOD))

    @property
    def exceeds_saving_noise(self) -> bool:
        """Whether it is more than saving alone does to a whole picture."""
        return self.size > _FAINTEST

    def distances(self, grey: Image.Image) -> Distances | None:
        """None where the place is under ten pixels wide, too few for any recogniser."""
        left, top, right, bottom = self.place
        width, height = (right - left) * grey.width, (bottom - top) * grey.height
        count = WAVES_PER_BAND * sum(2 * band <= round(min(width, height)) for band in BANDS)
        if not count:
            return None
        chosen, output, original = self.chosen[:count], self.output[:count], self.original[:count]
        waves = _waves(grey, self.place)[chosen]
        found = wrapped(waves, PERIOD)
        ways = np.stack([apart(*ends, PERIOD) for ends in ((found, output), (found, original), (output, original))], 1)
        # Shrinking blurs or sharpens a small face by more than a cloak changes it. That direction tells nothing.
        blur = (waves - amplitudes(grey, self.place, BANDS[-1], FADE, blurred=True).ravel()[chosen])[:, None]
        return Distances(*map(_size, (ways - blur @ np.linalg.lstsq(blur, ways)[0]).T))

    def to_bytes(self) -> bytes:
        return _LAYOUT.pack(
            *self.place, *(part.tobytes() for part in (self.chosen.astype(">u2"), self.output, self.original))
        )

    @classmethod
    def read(cls, file: io.BytesIO) -> "StoredChange":
        left, top, right, bottom, chosen, *sides = _LAYOUT.unpack(file.read(_LAYOUT.size))
        waves = np.frombuffer(chosen, ">u2")
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1) or waves.max() >= BANDS[-1] ** 2:
            raise struct.error("not a change")
        return cls((left, top, right, bottom), waves, *(np.frombuffer(side, np.uint8) for side in sides))
