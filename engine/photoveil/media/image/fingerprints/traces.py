"""Find a fingerprint's change on a face again, after its photo was cropped, scaled, straightened, mirrored or lit.

A *trace* is that change with the size of its box. It stands in for a signature, which a small face seldom gets, and
which no result of an earlier release has. The face's *patch* is searched for the box in which the waves fit.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from PIL import Image

from photoveil.media.image.fingerprints.changes import BANDS, COUNT, FADE, PERIOD, WAVES_PER_BAND, StoredChange
from photoveil.media.image.fingerprints.waves import apart, cosines, wrapped
from photoveil.options import Box

VERSION = b"\x81"
"""Traces are handed round with signatures, whose versions stay under 128."""
_TRACE = np.dtype([("size", "<f4", 2), ("chosen", "<u2", COUNT), ("output", "u1", COUNT), ("original", "u1", COUNT)])
_BOX, _SIDE = 64, 96
"""Of a face's box in its patch, and of the patch."""
_PATCH = np.dtype([("size", "<f4", 2), ("grey", "u1", (_SIDE, _SIDE))])
_STEPS, _SHIFT, _ZOOM = np.arange(-6, 7), 0.0125, 0.025
"""The boxes that are tried: by how many steps each edge may be off, and a step of its place and of its size."""
_TURNS = np.radians([4, -4])
"""Are tried if no trace fits upright. Each search reaches about three degrees further."""
_SEARCHED = slice(WAVES_PER_BAND, 3 * WAVES_PER_BAND)
"""Broader waves are so strong that a change of brightness wraps them round, and a small face has no finer ones."""
_MOST_ROUGH_MISFIT, _REFINED, _GAINS = 0.4, 3, (1, 0.85, 1.2)
_MOST_MISFIT = {2: 0.14, 3: 0.2, 4: 0.24}
"""In grey levels, by the bands that both faces show. A copy is mostly within 0.1, and another photo beyond 0.3."""
_MOST_ENLARGED, _PIXELS_A_HALF_WAVE = 4, 1.5
_REFINEMENTS, _NUDGE = 5, 0.002
_DEVIATIONS, _BARE, _WHOLE = 2, 0.2, 0.85


def traces_of(changes: Iterable[StoredChange], size: tuple[int, int]) -> bytes:
    """The rows for those changes of a picture of that size. `VERSION` goes before them."""
    rows = [(np.subtract(c.place[2:], c.place[:2]) * size, c.chosen, c.output, c.original) for c in changes]
    return np.array(rows, _TRACE).tobytes()


def patch_of(pixels: np.ndarray, box: Box) -> bytes:
    x, y, width, height = box
    left, top, margin = max(0, x - width), max(0, y - height), (_SIDE / _BOX - 1) / 2
    near = Image.fromarray(pixels[top : y + 2 * height, left : x + 2 * width]).convert("L")
    near = near.crop((x - width - left, y - height - top, x + 2 * width - left, y + 2 * height - top))
    place = (1 - margin) * width, (1 - margin) * height, (2 + margin) * width, (2 + margin) * height
    return np.array(((width, height), near.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, place)), _PATCH).tobytes()


def _along_an_axis(shift: float, zoom: float) -> np.ndarray:
    middle, half = _SIDE / 2 + shift * _BOX, _BOX * np.exp(zoom) / 2
    first, weights = cosines(max(0, middle - half), min(_SIDE, middle + half), BANDS[-1], FADE)
    return np.pad(weights, [(0, 0), (first, _SIDE - first - weights.shape[1])])


@cache
def _tried() -> np.ndarray:
    """Zooms x waves x shifts x pixels."""
    return np.array(
        [np.stack([_along_an_axis(_SHIFT * i, _ZOOM * j)[: BANDS[2]] for i in _STEPS], 1) for j in _STEPS], np.float32
    )


@dataclass(frozen=True, order=True)
class Found:
    misfit: float
    least_left: float
    most_left: float
    """Of the change: 1 as we saved it, and 0 on the original."""
    trace: bytes

    @property
    def changed(self) -> bool:
        return self.least_left > _BARE

    @property
    def whole(self) -> bool:
        return self.changed and self.most_left > _WHOLE

    @property
    def surely_whole(self) -> bool:
        return self.least_left > _WHOLE


class _Search:
    """Of one patch, near one turn.

    A *pose* is a box's shift across and down, the logarithms of its zoom each way, and the patch's turn.
    """

    def __init__(self, size: np.ndarray, grey: np.ndarray, turn: float) -> None:
        self._size, self._patch, self._turn = size, Image.fromarray(grey.astype(np.float32)), turn
        self._grey, self._by_shape = self._turned(turn), dict[int, np.ndarray]()

    def _turned(self, turn: float) -> np.ndarray:
        """As in the photo, where the patch is not square."""
        cos, sin, shape = np.cos(turn), np.sin(turn), self._size[0] / self._size[1]
        matrix = np.array([[cos, -sin / shape], [sin * shape, cos]])
        affine = np.column_stack([matrix, (1 - matrix.sum(1)) * _SIDE / 2]).ravel().tolist()
        return np.asarray(
            self._patch.transform((_SIDE, _SIDE), Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC)
        )

    def _waves_of_all_poses(self, wider: int) -> np.ndarray:
        """Waves x zooms x shifts down x shifts across, for boxes that are so many steps wider than ours."""
        if wider not in self._by_shape:
            across, down = (_tried()[max(0, way) : len(_STEPS) + min(0, way)] for way in (wider, -wider))
            waves = (down @ self._grey)[:, :, None] @ across.mT[:, None]
            self._by_shape[wider] = wrapped(waves, PERIOD).transpose(1, 2, 0, 3, 4).copy()
        return self._by_shape[wider]

    def roughly(self, trace: np.void) -> tuple[float, tuple[float, ...]]:
        """The least mean misfit of any pose that is tried, and that pose."""
        across, down = np.log(trace["size"] / self._size)
        wider = round((across - down) / _ZOOM)
        if abs(wider) > _STEPS[-1] or across < -np.log(_MOST_ENLARGED):
            return np.inf, ()
        waves = self._waves_of_all_poses(wider)[np.divmod(trace["chosen"][_SEARCHED], BANDS[-1])]
        gaps = np.abs((waves - trace["output"][_SEARCHED, None, None, None]).view(np.int8)).view(np.uint8)
        sums = gaps.sum(0, np.uint16)
        zoom, row, column = np.unravel_index(sums.argmin(), sums.shape)
        shifts, zooms = _STEPS[[column, row]], _STEPS[[zoom + max(0, wider), zoom + max(0, -wider)]]
        return sums.min() / len(gaps) * PERIOD / 256, (*_SHIFT * shifts, *_ZOOM * zooms, self._turn)

    def finely(self, trace: np.void, start: Sequence[float], gain: float) -> Found | None:
        """Fits the pose, the contrast, the sharpness and the share of the change, by Gauss and Newton's steps."""
        bands = sum(band * _PIXELS_A_HALF_WAVE <= min(*trace["size"], *self._size) for band in BANDS)
        if bands not in _MOST_MISFIT:
            return None
        chosen, output, original = (trace[part][: bands * WAVES_PER_BAND] for part in ("chosen", "output", "original"))
        fineness, change = np.square(np.divmod(chosen, BANDS[-1])).sum(0), apart(output, original, PERIOD)
        pose, gains, turned = np.array(start), np.array([gain, 0]), cache(self._turned)

        def waves_at(pose: np.ndarray) -> np.ndarray:
            across, down = _along_an_axis(*pose[0:4:2]), _along_an_axis(*pose[1:4:2])
            return (down @ turned(pose[4]) @ across.T).ravel()[chosen]

        for step in range(_REFINEMENTS):
            waves = waves_at(pose)
            scaled = np.column_stack([waves, waves * fineness])
            moved = ((waves_at(each) - waves) / _NUDGE for each in pose + _NUDGE * np.eye(len(pose)))
            slopes = np.column_stack([*moved, scaled, change])
            gaps = apart(output, wrapped(scaled @ gains, PERIOD), PERIOD)
            # Strong waves are the least exact, and at first some may have wrapped round.
            weights = 1 / np.hypot(1, waves / 6) / (1 + (gaps / 0.7) ** 2 * (step < _REFINEMENTS - 2))
            fit = np.linalg.lstsq(slopes * weights[:, None], gaps * weights)[0]
            pose, gains = (pose + fit[:5]).clip(-0.2, 0.2), gains + fit[5:7]
        misfit = float(np.linalg.norm(gaps - slopes @ fit) / np.sqrt(len(gaps) - len(fit)))
        left, doubt = 1 - fit[-1], _DEVIATIONS * misfit * np.linalg.norm(np.linalg.pinv(slopes)[-1])
        found = Found(misfit, left - doubt, left + doubt, VERSION + trace.tobytes())
        return found if misfit < _MOST_MISFIT[bands] else None


def _rows(stored: Iterable[bytes]) -> Iterator[np.void]:
    """Each trace, and that of its mirror image."""
    readable = (each[1:] for each in stored if each[:1] == VERSION and len(each) % _TRACE.itemsize == 1)
    rows = np.frombuffer(b"".join(readable), _TRACE)
    mirrored = rows.copy()
    for part in "output", "original":
        mirrored[part] = np.where(rows["chosen"] % 2, -rows[part], rows[part])
    return chain(rows, mirrored)


def find(stored: Sequence[bytes], patch: bytes) -> Found | None:
    """The trace that fits the face best, if one is of this very photo. What else is `stored` is passed over."""
    size, grey = np.frombuffer(patch, _PATCH)[0]

    def near(*turns: float) -> Found | None:
        searches, found = [_Search(size, grey, turn) for turn in turns], list[Found | None]()
        rough = ((*search.roughly(trace), search, trace) for trace in _rows(stored) for search in searches)
        for misfit, pose, search, trace in heapq.nsmallest(_REFINED, rough, lambda each: each[0]):
            if misfit < _MOST_ROUGH_MISFIT:
                found.append(next(filter(None, (search.finely(trace, pose, gain) for gain in _GAINS)), None))
        return min(filter(None, found), default=None)

    return near(0) or near(*_TURNS)
