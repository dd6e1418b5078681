"""What recognisers make of the faces in a saved frame."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from photoveil.find.align import SIDE, Face, crop
from photoveil.find.detect import find_again
from photoveil.find.embed import Description, describe
from photoveil.find.plan import Target
from photoveil.judge.chance import chance_of
from photoveil.judge.quality import ssim
from photoveil.judge.verdict import Evidence
from photoveil.media.image import as_posted, shrink
from photoveil.runtime.model_set import ModelSet, built_in_checker

_SURROUNDINGS = 3 * SIDE
"""No look at a face reads the photo beyond an aligned square of this side."""
_UNCHANGED = 0.97
"""The share of an unprotected upload's likeness from which nothing has been done to a face."""


def _similarity(models: ModelSet, before: Description, views: Iterable[Description]) -> dict[str, float]:
    views = list(views)
    return {r.name: round(max((before.likeness(v, r.name) for v in views), default=0), 4) for r in models.recognisers}


def evidence_from(
    models: ModelSet, before: Description, views: Sequence[Description], unprotected: Description | None = None
) -> Evidence:
    """By the worst of the `views` that a scraper may get, the posted one last. With none, no face is left."""
    checker, bare = built_in_checker().name, unprotected or before
    likeness = [before.likeness(view, checker) for view in views]
    return Evidence(
        chance=max((chance_of(models, before, view) for view in views), default=0),
        similarity=_similarity(models, before, views),
        similarity_before=_similarity(models, before, [unprotected]) if unprotected else {},
        changed=not views
        or (max(likeness) < _UNCHANGED and likeness[-1] < _UNCHANGED * before.likeness(bare, checker)),
        views=views,
    )


@dataclass(frozen=True)
class FrameBefore:
    """What the judge needs to remember of a photo's frame, so that the frame itself can be painted in place."""

    models: ModelSet
    faces: Sequence[Face]
    descriptions: Sequence[Description]
    shape: tuple[int, ...]
    small: np.ndarray
    """At the size that a site shows."""
    crops: Sequence[np.ndarray]
    samples: Sequence[np.ndarray]
    """The same squares, not averaged, in which a large face's hairs count too."""
    _measured: dict[tuple[int, ...], Evidence] = field(default_factory=dict)
    """By the face and the pixels around it, so that a second attempt measures only what it changed."""

    @classmethod
    def of(cls, models: ModelSet, pixels: np.ndarray, targets: Sequence[Target]) -> "FrameBefore":
        faces, descriptions = (
            [target.face for target in targets],
            [target.before for target in targets if target.before],
        )
        crops, samples = ([crop(pixels, face, averaged=way) for face in faces] for way in (True, False))
        return cls(models, faces, descriptions, pixels.shape, shrink(pixels), crops, samples)

    def same_framing(self, pixels: np.ndarray) -> bool:
        return abs(pixels.shape[0] - self.shape[0] * pixels.shape[1] / self.shape[1]) <= 2

    def face_in(self, pixels: np.ndarray, index: int) -> Face:
        return self.faces[index].scaled(pixels.shape[1] / self.shape[1])

    def _as_scraped(self, posted: np.ndarray, index: int) -> Description:
        face = find_again(self.models.detector, posted, self.face_in(posted, index))
        return describe(self.models.everyone, posted, face)

    @cached_property
    def unprotected(self) -> list[Description]:
        """Each face, had the photo been posted as it was."""
        posted = as_posted(self.small) if self.faces else self.small
        return [self._as_scraped(posted, index) for index in range(len(self.faces))]

    def views_in_place(self, index: int, saved: np.ndarray, posted: np.ndarray) -> list[Description]:
        """The saved copy, which some sites keep whole, and the posted one."""
        return [describe(self.models.everyone, saved, self.face_in(saved, index)), self._as_scraped(posted, index)]

    def evidence(self, index: int, views: Sequence[Description], saved: np.ndarray | None) -> Evidence:
        """With a face SSIM if the `saved` frame is given, framed as the original."""
        evidence = evidence_from(self.models, self.descriptions[index], views, self.unprotected[index])
        if saved is None:
            return evidence
        pairs = [(self.crops[index], crop(saved, self.face_in(saved, index)))]
        if saved.shape == self.shape:
            pairs.append((self.samples[index], crop(saved, self.faces[index], averaged=False)))
        return replace(evidence, ssim=min(ssim(*pair) for pair in pairs))

    def _blank(self, index: int, saved: np.ndarray, posted: np.ndarray) -> Evidence:
        """One view is enough for its scores."""
        view = describe(self.models.everyone, posted, self.face_in(posted, index))
        return replace(self.evidence(index, [view], saved), chance=0, changed=True)

    def measure(self, index: int, saved: np.ndarray, posted: np.ndarray, *, blank: bool = False) -> Evidence:
        """In a frame that we wrote. A `blank` face is under an opaque cover that reached the file."""

        def around(pixels: np.ndarray) -> int:
            left, top, right, bottom = self.face_in(pixels, index).bounds(_SURROUNDINGS, pixels.shape)
            return zlib.crc32(np.ascontiguousarray(pixels[top:bottom, left:right]).data)

        key = index, blank, around(saved), around(posted)
        if key not in self._measured:
            self._measured[key] = (
                self._blank(index, saved, posted)
                if blank
                else self.evidence(index, self.views_in_place(index, saved, posted), saved)
            )
        return self._measured[key]
