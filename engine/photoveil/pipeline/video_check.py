"""Read a saved video again: look for faces at other frames than those that were scanned, and measure the painted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import av
import numpy as np

from photoveil.find.align import Face
from photoveil.find.embed import CLEAR, describe
from photoveil.find.plan import Target
from photoveil.find.region import Detail, Oval
from photoveil.find.video.scan import EVERY, FrameScanner, ScanResult
from photoveil.find.video.tracks import Track
from photoveil.judge.covers import is_covered, is_under_cover, middle_of
from photoveil.judge.faces import evidence_from
from photoveil.judge.verdict import Evidence
from photoveil.media.video import damaged
from photoveil.media.video.ahead import ahead
from photoveil.media.video.encoding import AsPlanar
from photoveil.media.video.reading import VideoFile
from photoveil.options import VIDEO_ACTIONS, Options
from photoveil.pipeline.attempts import Subject
from photoveil.pipeline.editing import changes_in, in_order
from photoveil.pipeline.video_subjects import Present, VideoSubjects
from photoveil.progress import Tick
from photoveil.protections.cover import EMOJI, area_of
from photoveil.render.edits import Opaque, Solid
from photoveil.render.surfaces import PlanarSurface
from photoveil.runtime.parallel import cores

CHECK_EVERY, FINE_CHECK_EVERY = 0.5, 2.0
"""In seconds."""


def _to_scan(first_scan: ScanResult) -> Iterator[int]:
    """A frame about every `CHECK_EVERY` seconds, and those next to each cut.

    One halfway between two scanned frames is best. Any other is taken only once it is overdue, a scanned one last.
    """
    times, scanned = first_scan.times, first_scan.scanned
    due = last_scan = 0.0
    for index, time in enumerate(times):
        last_scan = time if scanned[index] else last_scan
        is_halfway = time - last_scan >= EVERY / 2
        overdue_by = 0 if is_halfway else CHECK_EVERY if scanned[index] else EVERY
        if time >= due + overdue_by:
            due = time + CHECK_EVERY - EVERY / 4
            yield index
    yield from (index for cut in (0, *first_scan.cuts, len(times)) for index in (cut - 2, cut + 1))
    if not due:  # The video is too short for any frame to be overdue.
        yield 0


def _painted_on(target: Target, everyone: Sequence[Target], options: Options) -> Oval:
    if target.action == "cover" and options.cover in EMOJI:
        return area_of(target, everyone, options).outline
    return target.face.shape.widened(target.slack)


def _is_at(found: Face, head: Oval) -> bool:
    """An emoji, or a softened face, is still a face to a detector."""
    return abs(found.features.centre - head.centre) + found.box[2] / 4 < abs(head.across)


class VideoCheck:
    def __init__(self, video: VideoFile, copy: VideoFile, subjects: VideoSubjects, boxes: Sequence[Detail]) -> None:
        self._video, self._copy, self._subjects, self._boxes = video, copy, subjects, boxes
        self._models, self._as_planar, self._last_fine = subjects.scene.models, AsPlanar(copy), -np.inf
        self._scanner, self._original_scanner = (
            FrameScanner(each, self._models, eager=False) for each in (copy, video)
        )
        self.evidence: dict[Subject, list[Evidence]] = defaultdict(list)
        self.missed: dict[int, list[Face]] = defaultdict(list)
        """By frame: the faces that are on no track."""
        self.bare_boxes: set[Detail] = set()

    def _scan(self, index: int, frame: av.VideoFrame, present: Present) -> None:
        """A doubtful track that was left is painted after all, if a face that can be recognised is found on it."""
        if fine := frame.time - self._last_fine >= FINE_CHECK_EVERY:
            self._last_fine = frame.time
        targets, view = [subject.target_at(track, index) for subject, track in present], self._scanner.fine
        heads = [_painted_on(target, targets, self._subjects.scene.options) for target in targets]
        for face in self._scanner.find(frame, fine):
            known = [target for target, head in zip(targets, heads, strict=True) if _is_at(face, head)]
            if face.doubtful or any(not target.face.doubtful or target.action != "keep" for target in known):
                continue
            if not known or describe(self._models.checkers, view(frame), face.scaled(view.scale)).clarity > CLEAR:
                self.missed[index].append(face)

    def _likeness(self, target: Target, before: np.ndarray, after: np.ndarray) -> Evidence:
        face = target.face.scaled(self._original_scanner.fine.scale)
        old, new = (
            replace(describe(self._models.everyone, each, face), width=target.width) for each in (before, after)
        )
        return evidence_from(self._models, old, [new])

    def _measure(
        self, index: int, original: av.VideoFrame, frame: av.VideoFrame, present: Present, due: set[Track]
    ) -> None:
        counted, scene = self._subjects.scene_at(index, present)
        surface = PlanarSurface(self._copy, self._as_planar(frame))
        changes, pictures = changes_in(scene), None
        edits = [*in_order(scene, changes), *map(Solid, self._boxes)]
        self.bare_boxes |= {box for box in self._boxes if not is_covered(surface, edits, box)}
        for (subject, track), target, change in zip(counted, scene.everyone, changes, strict=True):
            subject.under_cover |= is_under_cover(target, change, edits, surface.shape)
            if any(isinstance(edit, Opaque) for edit in change.edits):
                gone = is_covered(surface, edits, middle_of(target.face.box))
                self.evidence[subject].append(Evidence(chance=0 if gone else 1))
            elif track in due and index in track.seen:
                pictures = pictures or (self._original_scanner.fine(original), self._scanner.fine(frame))
                self.evidence[subject].append(self._likeness(target, *pictures))

    def _needs_the_original(self) -> bool:
        scene = replace(self._subjects.scene, everyone=[subject.target for subject in self._subjects.all])
        return any(not isinstance(edit, Opaque) for change in changes_in(scene) for edit in change.edits)

    def run(self, first_scan: ScanResult, tick: Tick) -> None:
        """Each painted track is measured at the frames that are scanned, and at its clearest."""
        options, count = self._subjects.scene.options, 0
        painted = [subject for subject in self._subjects.all if subject.target.action != "keep"]
        clearest = {track: (track.portrait or s.portrait).frame for s in painted for track in s.tracks}
        chosen, wanted = set(_to_scan(first_scan)), set(clearest.values())
        paints_new_faces = {options.faces, *(person.action for person in options.people)}.intersection(VIDEO_ACTIONS)
        originals = self._video.decode(cores()) if self._needs_the_original() else repeat(self._video.first)
        frames = zip(ahead(self._copy.decode(cores())), originals, self._subjects.by_frame(), strict=False)
        for index, (frame, original, present) in enumerate(frames):
            tick(index / max(len(first_scan.times), count := index + 1))
            if index in chosen and paints_new_faces:
                self._scan(index, frame, present)
            if index in chosen or index in wanted:
                due = {
                    track for _, track in present if track in clearest and (index in chosen or clearest[track] == index)
                }
                self._measure(index, original, frame, present, due)
        if count != len(first_scan.times):
            raise damaged()
