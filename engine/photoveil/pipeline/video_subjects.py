"""Who is in a video, and what is planned for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from photoveil.action_table import ACTIONS
from photoveil.find.align import Face
from photoveil.find.detect import overlap
from photoveil.find.people import Match, identify
from photoveil.find.plan import SAME_FACE, Target, drawn_target, target_for
from photoveil.find.video.scan import FINE_SIDE, picture_of
from photoveil.find.video.tracks import (
    SLACK,
    Portrait,
    Track,
    by_person,
    face_at,
    mean_of,
    place_of,
    with_a_box_of_its_own,
)
from photoveil.media.video.reading import VideoFile, Viewer
from photoveil.options import VIDEO_ACTIONS, FaceChoice
from photoveil.pipeline.attempts import Subject
from photoveil.protections.contract import Scene


@dataclass(eq=False, kw_only=True)
class TrackedSubject(Subject):
    """Its target's face is that of its portrait."""

    tracks: list[Track]
    portrait: Portrait
    dismissed: bool = False

    def target_at(self, track: Track, frame: int) -> Target:
        place = track.at(frame)
        face = replace(face_at(place), doubtful=self.target.face.doubtful)
        return replace(self.target, face=face, slack=float(place[SLACK].real), chosen=None)


Present = Sequence[tuple[TrackedSubject, Track]]
"""Who is in one frame."""


@dataclass
class VideoSubjects:
    scene: Scene
    times: Sequence[float]
    unmet: list[FaceChoice]
    """The choices that have found no face yet."""
    all: list[TrackedSubject] = field(default_factory=list)

    def _match(self, group: Sequence[Track], groups: Sequence[Sequence[Track]]) -> Match:
        """Of those who are seen at one time, only the likeliest gets a name."""
        if not self.scene.options.people:
            return Match()
        rivals = [other for other in groups if other is not group and any(a.meets(b) for a in group for b in other)]
        return identify(self.scene.models, [mean_of(each) for each in (group, *rivals)], self.scene.options.people)[0]

    def _add(self, target: Target, tracks: list[Track], portrait: Portrait, *, dismissed: bool = False) -> None:
        target = target if ACTIONS[target.action].in_video else replace(target, action="keep")
        if target.maybe and not ACTIONS[target.maybe.action].in_video:  # to confirm it would leave the face bare
            target = replace(target, maybe=None)
        first, last = min(track.frames[0] for track in tracks), max(track.frames[-1] for track in tracks)
        seconds = round(self.times[first], 3), round(self.times[last], 3)
        self.all.append(
            TrackedSubject(
                target,
                portrait.frame,
                self.scene,
                seconds=seconds,
                tracks=tracks,
                portrait=portrait,
                dismissed=dismissed,
            )
        )

    def admit(self, tracks: Sequence[Track], *, late: bool = False) -> list[TrackedSubject]:
        """A `late` face was found in the saved file, where its box differs a little from run to run."""
        groups, earlier, options = by_person(self.scene.models, tracks), [*self.all], self.scene.options
        for group in groups:
            best = max((track.portrait for track in group if track.portrait), key=lambda portrait: portrait.score)
            portrait = with_a_box_of_its_own(best, (subject.portrait.box for subject in self.all))
            face = replace(Face.from_box(portrait.box), doubtful=not group[0].sure)
            match = self._match(group, [*groups, *(each.tracks for each in earlier if not each.target.drawn)])
            fitting = (c for c in self.unmet if c.box == face.box or (late and overlap(c.box, face.box)[1] > SAME_FACE))
            if choice := next(fitting, None):
                self.unmet.remove(choice)
            target = target_for(face, portrait.clarity, match, choice, options)
            left = Target(replace(face, doubtful=False), "keep", "keep", options.strength)
            self._add(target or left, group, portrait, dismissed=target is None)
        return self.all[len(earlier) :]

    def add_drawn_boxes(self, video: VideoFile) -> None:
        """A chosen box that fits no track stays where it is, for the whole video."""
        view = Viewer(video, FINE_SIDE)
        for choice in [choice for choice in self.unmet if choice.action in VIDEO_ACTIONS]:
            self.unmet.remove(choice)
            face = Face.from_box(choice.box)
            portrait = Portrait(0, 0, choice.box, picture_of(view(video.first), face.scaled(view.scale)))
            track = Track(0, range(len(self.times)), still=place_of(face))
            self._add(drawn_target(face, choice, self.scene.options), [track], portrait)

    def by_frame(self) -> Iterator[Present]:
        """Who is in each frame in turn. It goes on past the last one."""
        waiting = sorted(((s, track) for s in self.all for track in s.tracks), key=lambda pair: -pair[1].first)
        present: list[tuple[TrackedSubject, Track]] = []
        for index in count():
            while waiting and waiting[-1][1].first <= index:
                present = [*present, waiting.pop()]
            yield (present := [pair for pair in present if index in pair[1].frames])

    def scene_at(self, frame: int, present: Present) -> tuple[Present, Scene]:
        """Those who count there. A kept face is spared only between its sightings: beyond them it may be anyone's."""
        counted = [
            (s, track) for s, track in present if s.target.action != "keep" or (frame in track.seen and not s.dismissed)
        ]
        return counted, replace(self.scene, everyone=[subject.target_at(track, frame) for subject, track in counted])
