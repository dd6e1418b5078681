"""Measure each saved frame, and conclude the photo's report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from photoveil.judge.faces import Original
from photoveil.judge.hiding import verify_hiding
from photoveil.media.image import as_posted, shrink
from photoveil.optimize.visibility import psnr, ssim, to_tensor
from photoveil.options import Box, Options
from photoveil.protections.hiding import Hider
from photoveil.report import DetailReport, FaceReport, Reason, Report, RetrievalReport
from photoveil.runtime.parallel import all_of

_FACE_REASONS: dict[str, Reason] = {"still_matches": "face_still_matches", "too_small": "face_too_small"}
_RETRIEVAL_REASONS: dict[str, Reason] = {
    "still_matches": "retrieval_still_matches",
    "unavailable": "retrieval_unavailable",
}


@dataclass(frozen=True)
class Measured:
    faces: Sequence[FaceReport]
    retrieval: RetrievalReport
    ssim: float | None = None
    psnr: float | None = None
    details: Sequence[DetailReport] = ()
    ignored: Sequence[Box] = ()


def quality(original: np.ndarray, copy: np.ndarray) -> tuple[float | None, float | None]:
    """SSIM and PSNR of two frames at the size that sites show them; None where they cannot be taken."""
    height, width = min(original.shape[:2], copy.shape[:2])
    first, second = (to_tensor(np.asarray(Image.fromarray(p).resize((width, height)))) for p in (original, copy))
    if min(height, width) < 7:
        return None, psnr(first, second)
    # Strips stay in the cache. Each takes six rows of the next, so that every 7 x 7 window counts once.
    strips = [(first[:, :, top : top + 70], second[:, :, top : top + 70]) for top in range(0, height - 6, 64)]
    return sum(ssim(a, b).item() * (a.shape[2] - 6) for a, b in strips) / (height - 6), psnr(first, second)


def measure(
    original: Original,
    saved: np.ndarray,
    hider: Hider | None,
    options: Options,
    face: Callable[[int, np.ndarray], FaceReport],
    codes: Sequence[np.ndarray] = (),
) -> Measured:
    """`face` reports on the target of that index, and is given the frame as a site would post it.

    `codes` are the original's under the hash models, if they are known already.
    """
    small = shrink(saved)
    posted = as_posted(small)

    def retrieval() -> RetrievalReport:
        if hider:
            faces = [original.face_in(original.small, index) for index in range(len(original.targets))]
            return verify_hiding(hider, original.small, posted, faces, codes)
        return RetrievalReport(verdict="kept" if options.retrieval == "keep" else "unavailable")

    def look() -> tuple[float | None, float | None]:
        return quality(original.small, small) if original.same_framing(saved) else (None, None)

    tasks: list[Callable[[], Any]] = [retrieval, look]
    tasks += [partial(face, index, posted) for index in range(len(original.targets))]
    found, scores, *faces = all_of(tasks)
    return Measured(faces, found, *scores)


def _lowest(values: Sequence[float | None], digits: int) -> float | None:
    return min((round(value, digits) for value in values if value is not None), default=None)


def conclude(frames: Sequence[Measured], *, metadata_left: bool = False) -> Report:
    """The worst frame speaks for the file."""
    faces = tuple(face for frame in frames for face in frame.faces)
    retrieval = max((frame.retrieval for frame in frames), key=lambda report: report.verdict in _RETRIEVAL_REASONS)
    causes = [*(_FACE_REASONS.get(face.verdict) for face in faces), _RETRIEVAL_REASONS.get(retrieval.verdict)]
    details = tuple(detail for frame in frames for detail in frame.details)
    causes += ["detail_still_readable"] if any(detail.verdict == "still_readable" for detail in details) else []
    causes += ["metadata_left"] if metadata_left else []
    reasons = tuple(reason for reason in dict.fromkeys(causes) if reason)
    return Report(
        reasons=reasons,
        faces=faces,
        faces_searched=True,
        details=details,
        ignored=tuple(frames[0].ignored),
        retrieval=retrieval,
        ssim=_lowest([frame.ssim for frame in frames], 4),
        psnr=_lowest([frame.psnr for frame in frames], 2),
    )
