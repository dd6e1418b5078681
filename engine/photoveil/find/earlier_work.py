"""Which of a frame's faces came cloaked or replaced, by their signatures, their traces and the cloak classifier.

A second cloak or replacement would be worked out against the changed face, and so lead back to the real one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import CANVAS, SIDE, crop
from photoveil.find.cloak_classifier import cloak_score
from photoveil.find.plan import Target
from photoveil.find.signatures import POSSIBLE_REACH, Likeness, likeness_to, lookup_key, narrowed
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


@dataclass(frozen=True)
class _Evidence:
    key: bytes | None = None
    score: float = 0
    patch: bytes | None = None


def _evidence(pixels: np.ndarray, target: Target) -> _Evidence:
    if target.asked == "keep" or target.negligible:
        return _Evidence()
    scored = ACTIONS[target.action].optimised and not target.in_doubt  # The classifier knows only people's faces.
    score = cloak_score(pixels, target.face) if scored else 0
    patch = traces.patch_of(pixels, target.face.box) if score >= WORTH_A_SEARCH else None
    return _Evidence(lookup_key(pixels, target), score, patch)


def _likeness(pixels: np.ndarray, target: Target, signature: bytes | None, key: bytes | None) -> Likeness:
    if not (key and signature):
        return Likeness()
    return likeness_to(signature, key, crop(pixels, target.face, CANVAS, SIDE / CANVAS))


def _with_traces(likeness: Likeness, patch: bytes | None, stored: Sequence[bytes]) -> Likeness:
    """A signature tells more, but it can take another cloak of its photo for its own, partly restored."""
    settled = likeness.ours and not likeness.partly_restored
    found = traces.find(stored, patch) if patch and not settled else None
    if not (found and found.changed):
        return likeness
    if likeness.partly_restored and not (found.surely_whole if likeness.ours else found.whole):
        return likeness
    return Likeness(fits=True, partly_restored=not found.whole)


def _of_face(target: Target, evidence: _Evidence, likeness: Likeness, *, beside_ours: bool) -> EarlierWork:
    """A partly restored face is not ours, and counts as one that failed.

    Yet it is cloaked again only if little of any cloak is left, as a second one would undo the rest.
    """
    work, score = partial(EarlierWork, key=evidence.key, patch=evidence.patch), evidence.score
    left_alone = replace(target, action="keep") if ACTIONS[target.action].optimised else target
    if likeness.partly_restored:
        return work(replace(left_alone if likeness.ours or score >= UNSURE else target, partly_restored=True))
    if likeness.ours:
        return work(replace(left_alone, protected_before=True))
    sure = score >= (WITH_A_HINT if beside_ours or likeness.reach >= POSSIBLE_REACH else SURE)
    if target.chosen:
        return work(target, overruled=sure)
    return work(left_alone if sure else target, seems_cloaked=sure or score >= UNSURE)


def _weigher(pixels: np.ndarray, targets: Sequence[Target]) -> Callable[[Sequence[bytes]], list[EarlierWork]]:
    """From signatures to `earlier_work`. The faces are read once."""
    evidence = all_of([partial(_evidence, pixels, target) for target in targets])

    def weighed(signatures: Sequence[bytes]) -> list[EarlierWork]:
        signature = narrowed(signatures, [each.key for each in evidence if each.key])
        likenesses = [
            _with_traces(_likeness(pixels, target, signature, each.key), each.patch, signatures)
            for target, each in zip(targets, evidence, strict=True)
        ]
        beside_ours = any(each.ours for each in likenesses) or any(each.score >= SURE for each in evidence)
        return list(map(partial(_of_face, beside_ours=beside_ours), targets, evidence, likenesses))

    return weighed


def earlier_work(pixels: np.ndarray, targets: Sequence[Target], signatures: Sequence[bytes]) -> list[EarlierWork]:
    """One for each target."""
    return _weigher(pixels, targets)(signatures)


def signatures_matter(pixels: np.ndarray, targets: Sequence[Target], signatures: Sequence[bytes]) -> bool:
    weighed = _weigher(pixels, targets)
    return weighed(signatures) != weighed(())
