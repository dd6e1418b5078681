"""What recognisers make of the faces in a saved frame."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from photoveil.find.align import SIDE, Face, crop
from photoveil.find.detect import find_again, find_faces
from photoveil.find.embed import Embeddings, embed
from photoveil.find.people import with_built_in
from photoveil.find.plan import Target
from photoveil.judge.chance import chance_of
from photoveil.media.image import as_posted, shrink
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.protections.contract import Chance
from photoveil.report import FaceReport, Verdict
from photoveil.runtime.model_set import ModelSet

_SURROUNDINGS = 3 * SIDE
"""No look at a face reads the photo beyond an aligned square of this side."""


@dataclass(frozen=True)
class Sighting:
    """One face in a saved frame, by the worst of the ways in which a scraper may get it."""

    similarity: dict[str, float]
    matches: bool
    chance: Chance
    crop: np.ndarray | None
    ssim: float | None


@dataclass(frozen=True)
class _View:
    embeddings: Embeddings
    width: float


@dataclass(frozen=True)
class Original:
    """What verification needs to remember of a frame, so that the frame itself can be edited in place."""

    models: ModelSet
    targets: Sequence[Target]
    shape: tuple[int, ...]
    small: np.ndarray
    crops: Sequence[np.ndarray]
    samples: Sequence[np.ndarray]
    """The same squares, not averaged, in which a large face's hairs count too."""
    _sightings: dict[tuple[int, ...], Sighting] = field(default_factory=dict)
    """By the face and the pixels around it, so that a second attempt measures only what it changed."""

    @classmethod
    def of(cls, models: ModelSet, pixels: np.ndarray, targets: Sequence[Target]) -> "Original":
        crops, samples = ([crop(pixels, target.face, averaged=way) for target in targets] for way in (True, False))
        return cls(models, targets, pixels.shape, shrink(pixels), crops, samples)

    def same_framing(self, pixels: np.ndarray) -> bool:
        return abs(pixels.shape[0] - self.shape[0] * pixels.shape[1] / self.shape[1]) <= 2

    def face_in(self, pixels: np.ndarray, index: int) -> Face:
        return self.targets[index].face.scaled(pixels.shape[1] / self.shape[1])

    def _view(self, pixels: np.ndarray, face: Face) -> _View:
        return _View(embed(with_built_in(self.models), pixels, [face]), min(face.box[2:]))

    def _as_scraped(self, posted: np.ndarray, index: int) -> _View:
        return self._view(posted, find_again(self.models.detector, posted, self.face_in(posted, index)))

    def _similarity(self, index: int, views: Sequence[_View]) -> dict[str, float]:
        own, names = self.targets[index].embeddings, [r.name for r in self.models.recognisers]
        return {n: round(max((float((own[n] * v.embeddings[n]).sum()) for v in views), default=0), 4) for n in names}

    @cached_property
    def unprotected(self) -> list[dict[str, float]]:
        """Each face's similarities, had the photo been posted as it was."""
        posted = as_posted(self.small)
        return [self._similarity(index, [self._as_scraped(posted, index)]) for index in range(len(self.targets))]

    def _sighting(self, index: int, views: Sequence[_View], saved: np.ndarray) -> Sighting:
        target, similarity = self.targets[index], self._similarity(index, views)
        matches = any(similarity[r.name] > r.threshold for r in self.models.recognisers)
        now = max((chance_of(self.models, target, view.embeddings, view.width) for view in views), default=0)
        chance = Chance(now, bare=chance_of(self.models, target, target.embeddings, target.width))
        if not self.same_framing(saved):
            return Sighting(similarity, matches, chance, None, None)
        after = crop(saved, self.face_in(saved, index))
        pairs = [(self.crops[index], after)]
        if saved.shape == self.shape:
            pairs.append((self.samples[index], crop(saved, target.face, averaged=False)))
        return Sighting(similarity, matches, chance, after, min(ssim(*map(to_tensor, pair)).item() for pair in pairs))

    def _in_place(self, index: int, saved: np.ndarray, posted: np.ndarray) -> list[_View]:
        """The saved copy, which some sites keep whole, and the posted one."""
        return [self._view(saved, self.face_in(saved, index)), self._as_scraped(posted, index)]

    def sight(self, index: int, saved: np.ndarray, posted: np.ndarray) -> Sighting:
        """In a frame that we wrote."""

        def around(pixels: np.ndarray) -> int:
            left, top, right, bottom = self.face_in(pixels, index).bounds(_SURROUNDINGS, pixels.shape)
            return zlib.crc32(np.ascontiguousarray(pixels[top:bottom, left:right]).data)

        key = index, around(saved), around(posted)
        if key not in self._sightings:
            self._sightings[key] = self._sighting(index, self._in_place(index, saved, posted), saved)
        return self._sightings[key]

    def found_in(self, saved: np.ndarray) -> list[_View]:
        faces = find_faces(self.models.detector, saved, eager=True) if self.targets else []
        return [self._view(saved, face) for face in faces]

    def search(self, index: int, saved: np.ndarray, posted: np.ndarray | None, found: Sequence[_View]) -> Sighting:
        """In someone else's copy, where it may be the likest face `found`. Without `posted`, it is not in its place."""
        views = sorted(found, key=lambda view: sum(self._similarity(index, [view]).values()))[-1:]
        if posted is not None and self.same_framing(saved):
            views += self._in_place(index, saved, posted)
        return self._sighting(index, views, saved)

    def report(self, index: int, target: Target, seen: Sighting, verdict: Verdict, frame: int) -> FaceReport:
        return FaceReport(
            box=target.region.box,
            action=target.action,
            verdict=verdict,
            asked=target.asked,
            person=target.person.name if target.person else None,
            chance=round(seen.chance.now, 2),
            similarity=seen.similarity,
            similarity_before=self.unprotected[index],
            ssim=seen.ssim and round(seen.ssim, 4),
            frame=frame,
            doubtful=target.face.doubtful,
            chosen=target.chosen,
            added=target.drawn,
        )
