"""Know a face that we have cloaked or replaced, however its photo was cropped, scaled or mirrored since.

A photo's signature is a version byte and a row for each such face. A row holds a direction, and a face's reach along it
is their cosine. The direction is the built-in checker's embedding of the saved face without all that it shares with the
bare one, so the bare face has next to no reach along it. Only its signs are kept: the exact direction, taken from the
published face's embedding, would leave the bare one's. The rest of the row is the face's `PARTS`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from photoveil.find.align import crop
from photoveil.find.embed import Description
from photoveil.find.face_parts import PARTS, parts_of, shares_left
from photoveil.find.plan import Target
from photoveil.runtime.model_set import built_in_checker
from photoveil_models.recognisers import NEAREST_KINDS, unit

VERSION = b"\x04"
"""To be raised when the built-in checker gets another embedding space. Other versions are passed over."""
LEAST_REACH = 0.48
"""From here a face holds some of our change. That is nearly seven standard deviations of a stranger's reach."""
POSSIBLE_REACH = 0.3
"""From here it may, if few rows are stored."""
_BARE, _WHOLE = (-0.5, 0.65), 0.4
"""A part is bare if the most that is left of its change lies between the first two, and ours if the least is over the
last. Cropping, scaling and saving again leave more, and something else in its place can give any share."""
_LOOKED_AT = 4
"""Of the nearest rows, as one photo may have been protected several times."""
_STRANGERS_DEVIATION, _FEW_ROWS = 0.07, 60
"""Among more rows a stranger reaches further by chance, so the bar rises as the highest of that many reaches does."""
_ONE_VIEW = 0.9
"""The cosine from which the saved face and the posted one share a row."""
_PHOTOS_AT_ONCE = 1024


def _kinds() -> np.ndarray:
    kinds = built_in_checker().kinds
    assert kinds is not None
    return kinds


def _row_type() -> np.dtype:
    return np.dtype([("signs", np.uint8, _kinds().shape[1] // 8), ("parts", PARTS)])


def directions(rows: np.ndarray) -> np.ndarray:
    return unit(np.unpackbits(rows["signs"], axis=-1).astype(np.float32) - 0.5)


def rows_of(before: Description, views: Sequence[Description], bare: np.ndarray, square: np.ndarray) -> bytes:
    """For one face, as saved and as posted. There are none if too little was changed to tell it from strangers.

    `bare` and `square` are its aligned squares, as it came and as it was saved.
    """
    name, rows, row = built_in_checker().name, b"", np.zeros((), _row_type())
    row["parts"] = parts_of(bare, square)
    embeddings = np.array([view.embeddings[name] for view in views])
    if (embeddings @ embeddings.T).min() > _ONE_VIEW:
        embeddings = unit(embeddings.sum(0, keepdims=True))
    for saved in embeddings:
        # Its look-alikes are taken out too, or one blurred face would reach far along the row of another.
        alike = _kinds()[(_kinds() @ saved).argsort()[-NEAREST_KINDS:]]
        basis, _ = np.linalg.qr(np.column_stack([before.embeddings[name], *alike]))
        row["signs"] = np.packbits(saved - basis @ (basis.T @ saved) > 0)
        rows += row.tobytes() if saved @ directions(row) >= LEAST_REACH else b""
    return rows


def signature_of(rows: Iterable[bytes]) -> bytes | None:
    return VERSION + joined if (joined := b"".join(rows)) else None


def tables(signatures: Iterable[bytes]) -> Iterator[np.ndarray]:
    """Their rows, a few photos at a time, so that memory does not grow with their number."""
    row = _row_type()
    readable = (each[1:] for each in signatures if each[:1] == VERSION and len(each) % row.itemsize == 1)
    while some := list(islice(readable, _PHOTOS_AT_ONCE)):
        yield np.frombuffer(b"".join(some), row)


def _reaches(table: np.ndarray, faces: Sequence[bytes]) -> np.ndarray:
    """Rows x twice the faces: each face is followed by its mirror image."""
    return directions(table) @ np.frombuffer(b"".join(faces), np.float32).reshape(2 * len(faces), -1).T


def lookup_key(pixels: np.ndarray, target: Target) -> bytes:
    """The built-in checker's embeddings of a face and of its mirror image."""
    assert target.before
    checker, mirrored = built_in_checker(), crop(pixels, target.face)[:, ::-1].transpose(2, 0, 1)
    both = target.before.embeddings[checker.name], unit(checker.raw(mirrored[None]))[0]
    return np.array(both, np.float32).tobytes()


def narrowed(signatures: Iterable[bytes], faces: Sequence[bytes]) -> bytes | None:
    """One signature that says of these faces all that the many do. None if they cannot know any of them."""
    count, near = 0, list[tuple[float, bytes]]()
    for table in tables(signatures) if faces else ():
        count, reaches = count + len(table), _reaches(table, faces).max(1)
        near += [(reaches[row], table[row].tobytes()) for row in np.flatnonzero(reaches >= POSSIBLE_REACH)]
    bar = math.sqrt(POSSIBLE_REACH**2 + 2 * _STRANGERS_DEVIATION**2 * math.log(max(1, count / _FEW_ROWS)))
    return signature_of(row for reach, row in near if reach >= bar)


@dataclass(frozen=True)
class Likeness:
    """Of a face to the rows along which it reaches furthest."""

    reach: float = 0
    fits: bool = False
    """Its parts or a trace show our change, whatever the reach."""
    partly_restored: bool = False

    @property
    def ours(self) -> bool:
        """Much of our change is on it."""
        return self.fits or self.reach >= LEAST_REACH


def likeness_to(signature: bytes, key: bytes, canvas: np.ndarray) -> Likeness:
    """`signature` is a `narrowed` one. `key` and `canvas` are the face's `lookup_key` and its aligned canvas."""
    (table,) = tables([signature])
    reaches = _reaches(table, [key])
    reach, answers = float(reaches.max()), list[Likeness]()
    for row in np.argsort(-reaches.max(1))[:_LOOKED_AT]:
        shown = canvas[:, ::-1] if reaches[row].argmax() else canvas
        if reaches[row].max() >= POSSIBLE_REACH and (left := shares_left(table["parts"][row], shown)):
            ours, bare = left[0] > _WHOLE, (left[1] > _BARE[0]) & (left[1] < _BARE[1])
            if ours.mean() > 0.5 and not bare.any():
                return Likeness(reach, fits=True)
            answers += [Likeness(reach, partly_restored=True)] if ours.any() and bare.any() else []
    return answers[0] if answers else Likeness(reach)
