"""The way of a film whose faces are to go: search, and then paint, save and check until no face is left."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import av
import torch

from photoveil.action_table import ACTIONS
from photoveil.find.people import with_built_in
from photoveil.find.video.scan import Survey, search
from photoveil.media.video.encoding import Repainted
from photoveil.media.video.reading import VideoFile, hides_frames, refusing_damage, with_frames_counted
from photoveil.media.video.saving import Progress, save
from photoveil.options import VIDEO_ACTIONS, Choice, Options
from photoveil.pipeline.subjects import Cast, Subject
from photoveil.pipeline.video_check import Checked, Seen, check
from photoveil.protections.cover import REVERSIBLE
from photoveil.render.planes import Planes, paint
from photoveil.report import DetailReport, FaceReport, Note, Reason, Report, VideoResult
from photoveil.runtime.model_set import load_models

PASSES = 3
_REASONS: dict[str, Reason] = {
    "still_matches": "face_still_matches",
    "too_small": "face_too_small",
    "bare": "faces_bare",
}

Tick = Callable[[float], None]


def _part(progress: Progress, stage: str, start: float, end: float) -> Tick:
    return lambda share: progress(stage, start + (end - start) * min(1, share))


def _save(film: VideoFile, target: Path, cast: Cast, frames: int, progress: Progress) -> tuple[VideoFile, Report]:
    """A film with nothing to paint is only cleaned."""
    actions = {subject.action for subject in cast.subjects} - {"keep"}
    if not actions and not cast.boxes and not hides_frames(film):
        return save(film, target, cast.options, _part(progress, "cleaning", 0, 1))
    tick, present = (
        _part(progress, ACTIONS["soften" if actions == {"soften"} else "cover"].stage, 0, 1),
        cast.by_frame(),
    )

    def edit(index: int, frame: av.VideoFrame) -> None:
        tick(index / frames)
        paint(Planes(film, frame), index, next(present), cast.boxes, cast.options)

    picture = Repainted(film, torch.get_num_threads(), edit)
    copy, report = save(film, target, cast.options, tick, picture)
    warnings = picture.losses
    if "cover" in actions and cast.options.cover in REVERSIBLE:
        warnings.append(f"A {cast.options.cover} can be reversed, above all in a video. A solid cover cannot.")
    return copy, report.with_notes(Note("other", w) for w in warnings)


def _on(subject: Subject, seen: Seen | None, times: array) -> FaceReport:
    """One that was to be painted and is not `seen` was found too late."""
    unpainted = "kept" if subject.asked == "keep" else "still_matches" if subject.asked in VIDEO_ACTIONS else "bare"
    return FaceReport(
        box=subject.portrait.box,
        frame=subject.portrait.frame,
        start=round(times[min(track.frames[0] for track in subject.tracks)], 3),
        end=round(times[max(track.frames[-1] for track in subject.tracks)], 3),
        asked=subject.asked,
        action=subject.action if seen else "keep",
        verdict=seen.verdict if seen else unpainted,  # type: ignore[arg-type]
        chance=seen.chance if seen else None,
        similarity=seen.similarity if seen else {},
        person=subject.person.name if subject.person else None,
        doubtful=subject.doubtful,
        chosen=subject.chosen,
        added=subject.added,
        under_cover=subject.under_cover,
    )


def _conclude(report: Report, cast: Cast, checked: Checked, times: array) -> VideoResult:
    subjects = [subject for subject in cast.subjects if subject.asked != "ignore"]
    faces = tuple(_on(subject, checked.subjects.get(subject), times) for subject in subjects)
    details = tuple(
        DetailReport(kind="box", box=box, verdict="still_readable" if box in checked.bare_boxes else "hidden")
        for box in cast.boxes
    )
    reasons = [_REASONS[face.verdict] for face in faces if face.verdict in _REASONS]
    reasons += ["detail_still_readable"] if checked.bare_boxes else []
    warnings = [f"No face has the box {choice.box}, so that choice changed nothing." for choice in cast.unmet]
    warnings.append(
        "A face that is tiny, turned away or half hidden can be missed. Watch the copy before you share it."
    )
    report = replace(
        report.with_reasons(reasons).with_notes(Note("other", w) for w in warnings),
        faces=faces,
        faces_searched=True,
        details=details,
        ignored=tuple(subject.portrait.box for subject in cast.subjects if subject.asked == "ignore"),
    )
    return VideoResult(report, tuple(subject.portrait.jpeg for subject in subjects))


def _mend(film: VideoFile, cast: Cast, survey: Survey, checked: Checked, tick: Tick) -> bool:
    """Takes in what the check has found, and says whether another pass would paint more."""
    late: list[Subject] = []
    if checked.missed:
        eager = cast.options.detection == "eager"
        late = cast.admit(search(film, cast.models, tick, eager=eager, seeds=checked.missed).tracks, late=True)
    for index in checked.missed:
        survey.searched[index] = True
    stronger = {subject: seen.dose for subject, seen in checked.subjects.items() if seen.dose}
    for subject, dose in stronger.items():
        subject.dose = dose
    return bool(stronger) or any(subject.action != "keep" for subject in late)


@torch.no_grad()
def protect(
    film: VideoFile, target: Path, options: Options, choices: Sequence[Choice], progress: Progress
) -> VideoResult:
    progress("reading", 0)
    models = load_models(options)
    cast = Cast.of(film, with_built_in(models), options, choices)
    with refusing_damage():
        film = with_frames_counted(film)
        survey = search(
            film, cast.models, _part(progress, "finding faces", 0, 0.35), eager=options.detection == "eager"
        )
        cast.admit(survey.tracks)
        cast.add_the_drawn(film, len(survey.times))
        start = 0.35
        for _ in range(PASSES):
            saved, looked, end = (start + (1 - start) * share for share in (0.6, 0.85, 0.87))

            def saving(stage: str, share: float, start: float = start, end: float = saved) -> None:
                progress(stage, start + (end - start) * share)

            copy, report = _save(film, target, cast, len(survey.times), saving)
            checked = check(film, copy, cast, survey, _part(progress, "checking", saved, looked))
            if not _mend(film, cast, survey, checked, _part(progress, "finding faces", looked, start := end)):
                break
    report = replace(report, models=models.report()).with_notes(Note("other", w) for w in models.warnings)
    return _conclude(report, cast, checked, survey.times)
