"""Which of a frame's faces came cloaked or replaced, by their signatures, their traces and the cloak classifier.

A second cloak or replacement would be worked out against the changed face, and so lead back to the real one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import CANVAS, SIDE, crop
from photoveil.find.cloak_classifier import cloak_score
from photoveil.find.plan import Target
from photoveil.find.signatures import LEAST_REACH, POSSIBLE_REACH, Likeness, likeness_to, lookup_key, narrowed
from photoveil.media.image.fingerprints import traces
from photoveil.runtime.parallel import all_of

SURE, UNSURE, WITH_A_HINT = 2.3, 2.0, 1.2
"""The `cloak_score` from which a face is left alone, and that from which it is treated but not called hidden. The last
is enough to leave it alone if it may be one that has a signature, or if another face of its frame came cloaked.
About 1% of the held-out bare training faces reach the second."""
WORTH_A_SEARCH = 0.2
"""The score from which a face is looked for among the traces. That spares over half of the bare ones."""


@dataclass(frozen=True)
class EarlierWork:
    target: Target
    """What is to be done with the face, now that this is known."""
    key: bytes | None = None
    """Its `lookup_key`, if anything was asked for it."""
    patch: bytes | None = None
    """If it is worth a search among the traces."""
    seems_cloaked: bool = False
    """By the classifier, which can be wrong."""
    overruled: bool = False
    """It seems so, but a choice for this very face asks for a cloak or a replacement all the same."""


def _evidence(pixels: np.ndarray, target: Target) -> tuple[bytes | None, float]:
    if target.asked == "keep" or target.negligible:
        return None, 0
    scored = ACTIONS[target.action].optimised and not target.in_doubt  # The classifier knows only people's faces.
    return lookup_key(pixels, target), cloak_score(pixels, target.face) if scored else 0


def _likeness(pixels: np.ndarray, target: Target, signature: bytes | None, key: bytes | None) -> Likeness:
    if not (key and signature):
        return Likeness()
    return likeness_to(signature, key, crop(pixels, target.face, CANVAS, SIDE / CANVAS))


def _with_traces(likeness: Likeness, patch: bytes | None, stored: Sequence[bytes]) -> Likeness:
    """A signature tells more, so traces are asked only where none knows the face."""
    unknown = likeness.reach < LEAST_REACH and not likeness.partly_restored
    found = traces.find(stored, patch) if unknown and patch else None
    return Likeness(LEAST_REACH, partly_restored=not found.whole) if found and found.changed else likeness


def earlier_work(pixels: np.ndarray, targets: Sequence[Target], signatures: Sequence[bytes]) -> list[EarlierWork]:
    """One for each target.

    A partly restored face is not ours, and counts as one that failed. Yet it is cloaked again only if little of our
    change is left, as a second cloak would undo the rest.
    """
    evidence = all_of([partial(_evidence, pixels, target) for target in targets])
    signature = narrowed(signatures, [key for key, _ in evidence if key])
    patches = [
        traces.patch_of(pixels, target.face.box) if score >= WORTH_A_SEARCH else None
        for target, (_, score) in zip(targets, evidence, strict=True)
    ]
    likenesses = [
        _with_traces(_likeness(pixels, target, signature, key), patch, signatures)
        for target, (key, _), patch in zip(targets, evidence, patches, strict=True)
    ]
    beside_ours = any(each.reach >= LEAST_REACH for each in likenesses) or any(score >= SURE for _, score in evidence)

    def of_face(target: Target, key: bytes | None, score: float, likeness: Likeness) -> EarlierWork:
        reach, target = likeness.reach, replace(target, partly_restored=likeness.partly_restored)
        left_alone = replace(target, action="keep") if ACTIONS[target.action].optimised else target
        if reach >= LEAST_REACH:
            return EarlierWork(replace(left_alone, protected_before=not target.partly_restored), key)
        if target.partly_restored:
            return EarlierWork(target, key)
        sure = score >= (WITH_A_HINT if beside_ours or reach >= POSSIBLE_REACH else SURE)
        if target.chosen:
            return EarlierWork(target, key, overruled=sure)
        return EarlierWork(left_alone if sure else target, key, seems_cloaked=sure or score >= UNSURE)

    faces = zip(targets, evidence, likenesses, patches, strict=True)
    return [replace(of_face(target, *each, likeness), patch=patch) for target, each, likeness, patch in faces]
