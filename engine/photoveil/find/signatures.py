"""Know a face that we have cloaked or replaced, however its photo was cropped, scaled or mirrored since.

A photo's signature is a version byte and a row for each such face. A row has a mark for the whole face, by which it is
looked up, and one for each of its parts. A mark is a direction, and the saved face's reach along it, which is their
cosine. The direction is the built-in checker's embedding of the saved face without all that it shares with the bare
one, so the bare face has next to no reach along it. Only its signs are kept: the exact direction, taken from the
published face's embedding, would leave the bare one's.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import SIDE, Face, crop
from photoveil.find.embed import Description
from photoveil.find.plan import Target
from photoveil.runtime.model_set import built_in_checker
from photoveil_models.recognisers import NEAREST_KINDS, unit

VERSION = b"\x01"
"""To be raised when the built-in checker gets another embedding space. Other versions are passed over."""
LEAST_REACH = 0.48
"""From here a face holds some of our change. That is six standard deviations of a stranger's reach."""
POSSIBLE_REACH, _FEWEST_PARTS = 0.34, 2
"""From here it may, and it does if so many of its parts have kept all of theirs."""
WHOLE, WHOLE_PART = 0.78, 0.65
"""The shares of the saved reach, of the face and of a part, from which all of the change is there. Most crops and JPEGs
keep over 0.9 of both, and most parts that were pasted back under 0.5."""
_LEAST_OF_PART = 0.25
"""A part that was changed less than this tells nothing, as aligning the face anew moves it as far."""
_PARTS = (0, 0, 56, 64), (56, 0, 112, 64), (0, 64, 56, 112), (56, 64, 112, 112), (36, 72, 76, 106)
"""Left, top, right and bottom in the aligned square: its quarters, and the mouth."""
_FADE, _SKIN = 8, (..., slice(30, 100), slice(30, 82))
"""Over so many pixels a part fades into the mean colour of that area."""
_REALIGNING, _EDGE = (4, 2, 1), 50
"""The steps by which a known face is moved, in aligned pixels, and how far from its centre a turn is measured."""
_ONE_VIEW = 0.9
"""The cosine from which the saved face and the posted one share a row."""
_REACH_STEPS = 255
_PHOTOS_AT_ONCE = 1024


def _kinds() -> np.ndarray:
    kinds = built_in_checker().kinds
    assert kinds is not None
    return kinds


@cache
def _masks() -> np.ndarray:
    """Parts x 1 x SIDE x SIDE."""

    def between(start: int, end: int) -> np.ndarray:
        places = np.arange(SIDE) + 0.5
        return (np.minimum(places - start, end - places) / _FADE + 0.5).clip(0, 1)

    return np.array([[np.outer(between(top, bottom), between(left, right))] for left, top, right, bottom in _PARTS])


def _embedding(aligned: np.ndarray) -> np.ndarray:
    return unit(built_in_checker().raw(aligned.transpose(2, 0, 1)[None]))[0]


def _of_parts(aligned: np.ndarray) -> np.ndarray:
    """The embedding of each part, shown alone."""
    face = aligned.transpose(2, 0, 1)
    return unit(built_in_checker().raw(_masks() * face + (1 - _masks()) * face[_SKIN].mean((1, 2), keepdims=True)))


def _mark(saved: np.ndarray, *left_out: np.ndarray) -> np.ndarray:
    """Bytes: the reach, and then the direction's signs."""
    basis, _ = np.linalg.qr(np.column_stack(left_out))
    own = saved - basis @ (basis.T @ saved)
    reach = max(0, saved @ unit(np.sign(own)))
    return np.r_[round(reach * _REACH_STEPS), np.packbits(own > 0)].astype(np.uint8)


def directions(marks: np.ndarray) -> np.ndarray:
    return unit(np.unpackbits(marks[..., 1:], axis=-1).astype(np.float32) - 0.5)


def _saved_reach(marks: np.ndarray) -> np.ndarray:
    return marks[..., 0] / _REACH_STEPS


def rows_of(before: Description, bare: np.ndarray, views: Sequence[Description], crops: Sequence[np.ndarray]) -> bytes:
    """For one face, as saved and as posted. There are none if too little was changed to tell it from strangers.

    `bare` is its aligned square as it came, and `crops` are those of the `views`.
    """
    name, rows = built_in_checker().name, []
    embeddings = np.array([view.embeddings[name] for view in views])
    if (embeddings @ embeddings.T).min() > _ONE_VIEW:
        embeddings = unit(embeddings.sum(0, keepdims=True))
    for saved, aligned in zip(embeddings, crops, strict=False):
        # Its look-alikes are taken out too, or one blurred face would reach far along the row of another.
        whole = _mark(saved, before.embeddings[name], *_kinds()[(_kinds() @ saved).argsort()[-NEAREST_KINDS:]])
        if _saved_reach(whole) >= LEAST_REACH:
            rows += [whole, *map(_mark, _of_parts(aligned), _of_parts(bare))]
    return b"".join(mark.tobytes() for mark in rows)


def signature_of(rows: Iterable[bytes]) -> bytes | None:
    return VERSION + joined if (joined := b"".join(rows)) else None


def tables(signatures: Iterable[bytes]) -> Iterator[np.ndarray]:
    """Rows x marks x bytes, a few photos at a time, so that memory does not grow with their number."""
    marks, width = 1 + len(_PARTS), 1 + _kinds().shape[1] // 8
    readable = (each[1:] for each in signatures if each[:1] == VERSION and len(each) % (marks * width) == 1)
    while some := list(islice(readable, _PHOTOS_AT_ONCE)):
        yield np.frombuffer(b"".join(some), np.uint8).reshape(-1, marks, width)


def _reaches(table: np.ndarray, faces: Sequence[bytes]) -> np.ndarray:
    """Rows x twice the faces: each face is followed by its mirror image."""
    return directions(table[:, 0]) @ np.frombuffer(b"".join(faces), np.float32).reshape(2 * len(faces), -1).T


def lookup_key(pixels: np.ndarray, target: Target) -> bytes:
    """The built-in checker's, of a face and of its mirror image."""
    assert target.before
    mirrored = _embedding(_aligned(pixels, target.face, mirrored=True))
    return np.array([target.before.embeddings[built_in_checker().name], mirrored], np.float32).tobytes()


def narrowed(signatures: Iterable[bytes], faces: Sequence[bytes]) -> bytes | None:
    """One signature that says of these faces all that the many do. None if they cannot know any of them."""
    stored = tables(signatures) if faces else ()
    return signature_of(table[_reaches(table, faces).max(1) >= POSSIBLE_REACH].tobytes() for table in stored)


def _aligned(pixels: np.ndarray, face: Face, mirrored: bool) -> np.ndarray:
    return crop(pixels, face)[:, :: -1 if mirrored else 1]


def _realigned(pixels: np.ndarray, face: Face, mirrored: bool, direction: np.ndarray) -> tuple[float, np.ndarray]:
    """The furthest reach near the found place, and that square. Landmarks move with every edit, and parts with them."""

    def seen(face: Face) -> tuple[float, np.ndarray, Face]:
        aligned = _aligned(pixels, face, mirrored)
        return float(_embedding(aligned) @ direction), aligned, face

    best = seen(face)
    for distance, way in product(_REALIGNING, (1, -1, 1j, -1j)):
        face, move = best[2], distance * way * face.step
        shifted, scaled_or_turned = (
            replace(face, centre=face.centre + move),
            replace(face, step=face.step + move / _EDGE),
        )
        best = max(best, seen(shifted), seen(scaled_or_turned), key=lambda each: each[0])
    return best[:2]


def _kept_by_parts(row: np.ndarray, aligned: np.ndarray) -> np.ndarray:
    """The share of its saved reach that each part has, of those that tell."""
    saved, now = _saved_reach(row[1:]), (directions(row[1:]) * _of_parts(aligned)).sum(1)
    return now[saved >= _LEAST_OF_PART] / saved[saved >= _LEAST_OF_PART]


def _is_known(row: np.ndarray, reach: float, aligned: np.ndarray) -> bool:
    return reach >= LEAST_REACH or bool((_kept_by_parts(row, aligned) >= WHOLE).sum() >= _FEWEST_PARTS)


def _is_whole(row: np.ndarray, pixels: np.ndarray, face: Face, mirrored: bool) -> bool:
    reach, aligned = _realigned(pixels, face, mirrored, directions(row[0]))
    return bool(reach >= WHOLE * _saved_reach(row[0]) and (_kept_by_parts(row, aligned) >= WHOLE_PART).all())


def with_earlier_work(signature: bytes | None, target: Target, embeddings: bytes, pixels: np.ndarray) -> Target:
    """A second cloak or replacement would be worked out against the changed face, and so lead back to the real one.

    A face that has lost a part of its change may be bare there, and is treated as asked.
    """
    known = [
        (row, mirrored)
        for table in tables([signature] if signature else ())
        for row, reaches in zip(table, _reaches(table, [embeddings]), strict=True)
        for mirrored, reach in zip((False, True), reaches, strict=True)
        if reach >= POSSIBLE_REACH and _is_known(row, reach, _aligned(pixels, target.face, mirrored))
    ]
    whole = (_is_whole(row, pixels, target.face, mirrored) for row, mirrored in known)
    left_alone = ACTIONS[target.action].optimised and any(whole)
    return replace(target, action="keep" if left_alone else target.action, protected_before=bool(known))
