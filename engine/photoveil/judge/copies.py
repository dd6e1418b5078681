"""Judge a copy of a photo, not knowing what was done to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.find.align import crop
from photoveil.find.detect import find_faces
from photoveil.find.embed import Description, describe, lead
from photoveil.find.plan import plan
from photoveil.judge.faces import FrameBefore
from photoveil.judge.frames import measure_frame
from photoveil.judge.same_photo import is_copy_of, is_painted_over
from photoveil.judge.verdict import FrameScores, report_on
from photoveil.media.image import Frame
from photoveil.options import Options
from photoveil.protections.hiding import Hider
from photoveil.report import FaceReport, MatchReport
from photoveil.runtime.model_set import ModelSet

_SURELY_THEM = 0.5
"""A face that is this likely to be found shows by itself that the copy is of the same photo."""


def faces_in(models: ModelSet, pixels: np.ndarray) -> list[Description]:
    return [describe(models.everyone, pixels, face) for face in find_faces(models.detector, pixels, eager=True)]


def _matches(
    models: ModelSet, before: Description, views: Sequence[Description], others: Sequence[Sequence[Description]]
) -> Iterator[MatchReport]:
    def highest(ours: Sequence[Description], theirs: Sequence[Description]) -> dict[str, float]:
        pairs = [(one, other) for one in ours for other in theirs]
        return {r.name: round(max(a.likeness(b, r.name) for a, b in pairs), 4) for r in models.recognisers if pairs}

    def any_match(similarity: dict[str, float]) -> bool:
        return any(similarity.get(r.name, -1) > r.threshold for r in models.recognisers)

    for number, faces in enumerate(others):
        now, then = highest(views, faces), highest([before], faces)
        yield MatchReport(photo=number, matches=any_match(now), similarity=now, matched_before=any_match(then))


def judge_copy(
    models: ModelSet,
    hider: Hider | None,
    options: Options,
    original: Frame,
    copy: Frame,
    others: Sequence[Sequence[Description]],
) -> tuple[list[FaceReport], FrameScores]:
    """`others` are the faces of each other photo to compare with."""
    # Whatever was done to a face, the question is the same: can it still be found?
    asked = replace(options, preset="standard", faces="cloak", people=())
    targets, saved = plan(models, original.pixels, asked, ()).targets, copy.pixels
    before, found = FrameBefore.of(models, original.pixels, targets), faces_in(models, saved) if targets else []

    def face(index: int, posted: np.ndarray) -> FaceReport:
        target, own = targets[index], before.descriptions[index]
        views = sorted(found, key=lambda view: lead(models.checkers, own.embeddings, view.embeddings) or 0)[-1:]
        in_place = before.same_framing(saved)
        if in_place and is_painted_over(before.crops[index], crop(saved, before.face_in(saved, index))):
            target = replace(target, asked="cover", action="cover")
            views = [view for view in views if (lead(models.checkers, own.embeddings, view.embeddings) or 0) > 0]
        elif in_place:
            views += before.views_in_place(index, saved, posted)
        evidence = before.evidence(index, views, saved)
        report = report_on(replace(target, asked="cloak"), evidence, copy.index)
        verdict = "kept" if target.asked == "keep" and report.verdict != "hidden" else report.verdict
        against = () if verdict == "kept" else tuple(_matches(models, own, views, others))
        return replace(report, asked=None, strength=None, verdict=verdict, against=against)

    faces, scores = measure_frame(before, saved, hider, options, face)
    if not any((face.chance or 0) > _SURELY_THEM for face in faces) and not is_copy_of(before, saved):
        raise PhotoveilError("different_photo", "These are two different photos. Give the original, then its copy.")
    return faces, scores
