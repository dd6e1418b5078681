"""Know a face that we have cloaked or replaced, however its photo was cropped, scaled or mirrored since.

A photo's signature is a version byte and a row for each such face. A row holds a direction, and the saved face's
reach along it, which is their cosine. The direction is the built-in checker's embedding of the saved face without
all that it shares with the bare one, so the bare face has no reach along it at all.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import crop
from photoveil.find.embed import Description
from photoveil.find.plan import Target
from photoveil.runtime.model_set import built_in_checker
from photoveil_models.recognisers import NEAREST_KINDS, unit

VERSION = b"\x01"
"""To be raised when the built-in checker gets another embedding space. Other versions are passed over."""
LEAST_REACH = 0.6
"""From here a face holds some of our change. In `benchmarks.signatures` strangers stay below 0.4."""
WHOLE = 0.8
"""The share of the saved face's reach from which all of the change is there. Most crops and JPEGs keep over 0.9."""
_ONE_VIEW = 0.9
"""The cosine from which the saved face and the posted one share a row."""
_REACH_STEPS, _DIRECTION_STEPS = 127, 400
"""Of a signed byte, for a value of 1. The parts of a direction are small, and so get finer steps."""
_PHOTOS_AT_ONCE = 1024


def _kinds() -> np.ndarray:
    kinds = built_in_checker().kinds
    assert kinds is not None
    return kinds


def _row(bare: np.ndarray, saved: np.ndarray) -> bytes:
    """Its look-alikes are taken out too, or one blurred face would reach far along the row of another."""
    basis, _ = np.linalg.qr(np.column_stack([bare, *_kinds()[(_kinds() @ saved).argsort()[-NEAREST_KINDS:]]]))
    own = saved - basis @ (basis.T @ saved)
    if (reach := np.linalg.norm(own)) < LEAST_REACH:
        return b""
    return np.r_[reach * _REACH_STEPS, own / reach * _DIRECTION_STEPS].round().clip(-127, 127).astype(np.int8).tobytes()


def rows_of(before: Description, views: Sequence[Description]) -> bytes:
    """For one face, as saved and as posted. There are none if too little was changed to tell it from strangers."""
    name = built_in_checker().name
    saved = np.array([view.embeddings[name] for view in views])
    if (saved @ saved.T).min() > _ONE_VIEW:
        saved = unit(saved.sum(0, keepdims=True))
    return b"".join(_row(before.embeddings[name], each) for each in saved)


def signature_of(rows: Iterable[bytes]) -> bytes | None:
    return VERSION + joined if (joined := b"".join(rows)) else None


def _tables(signatures: Iterable[bytes]) -> Iterator[np.ndarray]:
    """Their rows, a few at a time, so that memory does not grow with their number."""
    width = 1 + _kinds().shape[1]
    readable = (each[1:] for each in signatures if each[:1] == VERSION and len(each) % width == 1)
    while some := list(islice(readable, _PHOTOS_AT_ONCE)):
        yield np.frombuffer(b"".join(some), np.int8).reshape(-1, width)


def _reaches(table: np.ndarray, faces: Sequence[bytes]) -> np.ndarray:
    """Rows x faces, each face by the further of itself and its mirror image."""
    embeddings = np.frombuffer(b"".join(faces), np.float32).reshape(2 * len(faces), -1)
    return (table[:, 1:].astype(np.float32) @ embeddings.T).reshape(-1, len(faces), 2).max(2) / _DIRECTION_STEPS


def embeddings_of(pixels: np.ndarray, target: Target) -> bytes:
    """The built-in checker's, of a face and of its mirror image."""
    assert target.before
    checker = built_in_checker()
    aligned = crop(pixels, target.face, checker.card.size, checker.card.zoom).transpose(2, 0, 1)
    mirrored = unit(checker.raw(aligned[None, ..., ::-1]))[0]
    return np.array([target.before.embeddings[checker.name], mirrored], np.float32).tobytes()


def narrowed(signatures: Iterable[bytes], faces: Sequence[bytes]) -> bytes | None:
    """One signature that says of these faces all that the many do. None if they know none of them."""
    tables = _tables(signatures) if faces else ()
    return signature_of(table[_reaches(table, faces).max(1) >= LEAST_REACH].tobytes() for table in tables)


def heeding(signature: bytes | None, target: Target, embeddings: bytes) -> Target:
    """A second cloak or replacement would be worked out against the changed face, and so lead back to the real one.

    A face that has lost a part of its change may be bare there, and is treated as asked.
    """
    for table in _tables([signature] if signature else ()):
        reaches = _reaches(table, [embeddings])[:, 0]
        if (known := reaches >= LEAST_REACH).any():
            whole = (known & (reaches >= WHOLE * table[:, 0] / _REACH_STEPS)).any()
            left_alone = whole and ACTIONS[target.action].optimised
            return replace(target, action="keep" if left_alone else target.action, protected_before=True)
    return target
