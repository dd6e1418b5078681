"""Can a recogniser still tell whose face it is?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from photoveil.imaging import as_posted, shrink
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.regions.align import Face, crop
from photoveil.regions.detect import find_again, find_faces
from photoveil.regions.embed import Embeddings, embed
from photoveil.regions.plan import Target
from photoveil.report import FaceReport, Verdict
from photoveil.runtime.model_set import ModelSet

SMALL_WIDTH = 32
"""A cloak that fails on a narrower face had too few pixels to work with."""


def _crops(pixels: np.ndarray, faces: Sequence[Face]) -> list[np.ndarray]:
    return [crop(pixels, face) for face in faces]


def _as_scraped(models: ModelSet, posted: np.ndarray, faces: Sequence[Face], width: int) -> Embeddings:
    """The faces of a photo that was `width` wide, found again in its posted copy."""
    scale = posted.shape[1] / width
    return embed(models, posted, [find_again(models.detector, posted, face.scaled(scale)) for face in faces])


@dataclass(frozen=True)
class Original:
    """What verification needs to remember of a frame, so that the frame itself can be edited in place."""

    targets: Sequence[Target]
    shape: tuple[int, ...]
    small: np.ndarray
    crops: Sequence[np.ndarray]
    embeddings: Embeddings

    @classmethod
    def of(cls, pixels: np.ndarray, targets: Sequence[Target]) -> "Original":
        names = targets[0].embeddings if targets else ()
        embeddings = {name: torch.cat([target.embeddings[name] for target in targets]) for name in names}
        return cls(targets, pixels.shape, shrink(pixels), _crops(pixels, [t.face for t in targets]), embeddings)

    def unprotected(self, models: ModelSet) -> Embeddings:
        """The faces as a scraper would see them, had the photo been posted as it was."""
        return _as_scraped(models, as_posted(self.small), [target.face for target in self.targets], self.shape[1])

    def same_framing(self, pixels: np.ndarray) -> bool:
        return abs(pixels.shape[0] - self.shape[0] * pixels.shape[1] / self.shape[1]) <= 2


def _verdict(target: Target, matches: bool) -> Verdict:
    if target.action == "keep":
        return "kept"
    if target.action != "cover" and target.negligible:
        return "negligible"
    if matches:
        return "too_small" if target.action != "cover" and min(target.face.box[2:]) < SMALL_WIDTH else "still_matches"
    return "hidden"


def _closest(original: Embeddings, copies: Sequence[Embeddings]) -> dict[str, Tensor]:
    return {name: torch.stack([(rows * c[name]).sum(1) for c in copies]).amax(0) for name, rows in original.items()}


def _anywhere(models: ModelSet, original: Embeddings, pixels: np.ndarray) -> Embeddings:
    """For each original face, the most alike one in a copy whose framing is unknown."""
    found = embed(models, pixels, find_faces(models.detector, pixels, eager=True))
    return {
        name: found[name][(rows @ found[name].T).argmax(1)] if found else torch.zeros_like(rows)
        for name, rows in original.items()
    }


def _row(similarities: dict[str, Tensor], index: int) -> dict[str, float]:
    return {name: round(values[index].item(), 4) for name, values in similarities.items()}


def verify_faces(
    models: ModelSet,
    original: Original,
    unprotected: Embeddings,
    saved: np.ndarray,
    posted: np.ndarray,
    *,
    frame: int,
    painted: np.ndarray | None = None,
    search: bool = False,
) -> list[FaceReport]:
    """A face counts by the worse of two copies: the saved one, which some sites keep whole, and the posted one.

    `painted` is the frame as it went to the encoder, when covers are opaque. The face under such a cover is gone
    if the saved file is far closer to the cover than the original is, whatever a recogniser makes of a blank.
    `search` looks for the faces all over a copy that someone else made.
    """
    faces = [target.face for target in original.targets]
    copies, crops = [], []
    if original.same_framing(saved):
        in_saved = [face.scaled(saved.shape[1] / original.shape[1]) for face in faces]
        copies = [embed(models, saved, in_saved), _as_scraped(models, posted, faces, original.shape[1])]
        crops = _crops(saved, in_saved)
    if search or not copies:
        copies.append(_anywhere(models, original.embeddings, saved))
    after, before = _closest(original.embeddings, copies), _closest(original.embeddings, [unprotected])

    reports = []
    for index, target in enumerate(original.targets):
        similarity = _row(after, index)
        matches = any(similarity[r.name] > r.threshold for r in models.recognisers)
        if target.action == "cover" and painted is not None and crops:
            intended = crop(painted, target.face).astype(int)
            matches &= np.abs(crops[index] - intended).mean() >= np.abs(original.crops[index] - intended).mean() / 2
        quality = ssim(to_tensor(original.crops[index]), to_tensor(crops[index])).item() if crops else None
        reports.append(
            FaceReport(
                box=target.face.box,
                action=target.action,
                asked=target.action,
                person=target.person and target.person.name,
                verdict=_verdict(target, matches),
                similarity=similarity,
                similarity_before=_row(before, index),
                ssim=quality and round(quality, 4),
                frame=frame,
            )
        )
    return reports
