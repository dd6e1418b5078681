"""Look at the saved file: for faces, at other frames than those that were searched, and at what was painted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import av
import numpy as np
import torch

from photoveil.find.align import Face
from photoveil.find.embed import embed, embed_with_clarity
from photoveil.find.plan import Target
from photoveil.find.video.scan import CLEAR, EVERY, Eyes, Survey
from photoveil.find.video.tracks import SLACK, Track, face_at, widened
from photoveil.judge.chance import chance_of
from photoveil.media.video import damaged
from photoveil.media.video.ahead import ahead
from photoveil.media.video.encoding import Plain
from photoveil.media.video.reading import VideoFile
from photoveil.options import VIDEO_ACTIONS, Box
from photoveil.pipeline.subjects import Cast, Subject
from photoveil.protections.contract import Chance, Evidence, protection_of
from photoveil.protections.cover import REVERSIBLE
from photoveil.render.planes import Planes, paint
from photoveil.report import Verdict

CHECK_EVERY, FINE_CHECK_EVERY = 0.5, 2.0
_AS_PAINTED = 6
"""The mean difference in luma that compression may make of a cover."""


@dataclass
class Seen:
    """One subject, at its worst."""

    verdict: Verdict = "hidden"
    chance: float = 0
    similarity: dict[str, float] = field(default_factory=dict)
    dose: float | None = None
    """To try next."""


@dataclass
class Checked:
    subjects: dict[Subject, Seen] = field(default_factory=dict)
    missed: dict[int, list[Face]] = field(default_factory=dict)
    """By frame: the faces that are on no track."""
    bare_boxes: set[Box] = field(default_factory=set)


def _to_search(survey: Survey) -> Iterator[int]:
    """Halfway between two searches where there is such a frame, and next to each cut."""
    times, searched = survey.times, survey.searched
    due = last_search = 0.0
    for index, time in enumerate(times):
        last_search = time if searched[index] else last_search
        if time >= due + (0 if time - last_search >= EVERY / 2 else CHECK_EVERY if searched[index] else EVERY):
            due = time + CHECK_EVERY - EVERY / 4
            yield index
    yield from (index for cut in (0, *survey.cuts, len(times)) for index in (cut - 2, cut + 1))
    yield from () if due else (0,)


def _is_at(found: Face, track: Track, index: int) -> bool:
    """An emoji, or a softened face, is still a face to a detector."""
    place = track.at(index)
    head = widened(face_at(place).shape, float(place[SLACK].real))
    return abs(found.features.centre - head.centre) + found.box[2] / 4 < abs(head.across)


class _Check:
    def __init__(self, film: VideoFile, copy: VideoFile, cast: Cast) -> None:
        self._copy, self._cast, self._plain, self.checked = copy, cast, Plain(copy), Checked()
        self._eyes, self._before = Eyes(copy, cast.models, eager=False), Eyes(film, cast.models, eager=False).fine
        self._last_fine = -np.inf

    def is_opaque(self, subject: Subject) -> bool:
        return subject.action == "cover" and self._cast.options.cover not in REVERSIBLE

    def search(self, index: int, frame: av.VideoFrame, present: Sequence[tuple[Subject, Track]]) -> None:
        """A doubtful track that was left is painted after all, if a face that can be recognised is found on it."""
        if fine := frame.time - self._last_fine >= FINE_CHECK_EVERY:
            self._last_fine = frame.time
        for face in self._eyes.find(frame, fine):
            known = [subject for subject, track in present if _is_at(face, track, index)]
            if face.doubtful or any(not subject.doubtful or subject.action != "keep" for subject in known):
                continue
            seen = face.scaled(self._eyes.fine.scale)
            if not known or embed_with_clarity(self._cast.models, self._eyes.fine(frame), [seen])[1][0] > CLEAR:
                self.checked.missed.setdefault(index, []).append(face)

    def covers(self, index: int, frame: av.VideoFrame, present: Sequence[tuple[Subject, Track]]) -> None:
        """A cover that reached the file is all but unchanged when it is painted again."""
        planes, opaque = Planes(self._copy, self._plain(frame)), [pair for pair in present if self.is_opaque(pair[0])]
        parts: list[tuple[Subject | Box, tuple[slice, slice]]] = [(box, planes.of_box(box)) for box in self._cast.boxes]
        for subject, track in opaque:
            x, y, width, height = face_at(track.at(index)).box
            parts.append((subject, planes.window(x + width / 5, y + height / 5, x + 0.8 * width, y + 0.8 * height)))
        saved = [planes.luma(window).astype(np.int16) for _, window in parts]
        paint(planes, index, opaque, self._cast.boxes, self._cast.options)
        for (what, window), before in zip(parts, saved, strict=True):
            failed = before.size and np.abs(before - planes.luma(window)).mean() > _AS_PAINTED
            if not isinstance(what, Subject):
                self.checked.bare_boxes |= {what} if failed else set()
            elif before.size:
                seen = self.checked.subjects.setdefault(what, Seen())
                seen.verdict, seen.chance = ("still_matches", 1) if failed else (seen.verdict, seen.chance)

    def likeness(self, subject: Subject, face: Face, before: np.ndarray, after: np.ndarray) -> None:
        """The action gives the verdict, as it does for a photo."""
        models, options, scaled = self._cast.models, self._cast.options, face.scaled(self._before.scale)
        (own, (clarity,)), saved = embed_with_clarity(models, before, [scaled]), embed(models, after, [scaled])
        target = Target(face, subject.asked, subject.action, own, clarity, dose=subject.dose)
        alike = {r.name: round(float((own[r.name] * saved[r.name]).sum()), 4) for r in models.recognisers}
        chance = Chance(*(chance_of(models, target, each, target.width) for each in (saved, own)))
        matches = any(alike[r.name] > r.threshold for r in models.recognisers)
        evidence = Evidence(target, [target], options, before.shape, matches, chance, None, as_painted=False)
        finding, seen = (
            protection_of(subject.action).verify(evidence),
            self.checked.subjects.setdefault(subject, Seen()),
        )
        seen.chance = max(seen.chance, round(chance.now, 2))
        seen.similarity = {name: max(value, seen.similarity.get(name, -1)) for name, value in alike.items()}
        if finding.verdict in ("still_matches", "too_small"):
            seen.verdict, seen.dose = finding.verdict, finding.again.dose if finding.again else None

    def likenesses(self, index: int, frames: Sequence[av.VideoFrame], present: Sequence[tuple[Subject, Track]]) -> None:
        if present:
            before, after = self._before(frames[0]), self._eyes.fine(frames[1])
            for subject, track in present:
                self.likeness(subject, face_at(track.at(index)), before, after)


def check(film: VideoFile, copy: VideoFile, cast: Cast, survey: Survey, tick: Callable[[float], None]) -> Checked:
    """Each painted track is measured at those frames, and at its clearest."""
    work, threads, count = _Check(film, copy, cast), torch.get_num_threads(), 0
    painted = [subject for subject in cast.subjects if subject.action != "keep"]
    clearest = {track: (track.portrait or subject.portrait).frame for subject in painted for track in subject.tracks}
    chosen, wanted = set(_to_search(survey)), set(clearest.values())
    for_all = {cast.options.faces, *(person.action for person in cast.options.people)}.intersection(VIDEO_ACTIONS)
    originals = repeat(film.first) if all(map(work.is_opaque, painted)) else film.decode(threads)
    for index, (frame, original, present) in enumerate(
        zip(ahead(copy.decode(threads)), originals, cast.by_frame(), strict=False)
    ):
        tick(index / max(len(survey.times), count := index + 1))
        if index in chosen and for_all:
            work.search(index, frame, present)
        if index in chosen or index in wanted:
            due = [(s, t) for s, t in present if t in clearest and (index in chosen or clearest[t] == index)]
            work.likenesses(
                index, [original, frame], [(s, t) for s, t in due if not work.is_opaque(s) and index in t.seen]
            )
            work.covers(index, frame, present)
    if count != len(survey.times):
        raise damaged()
    return work.checked
