"""Who is in a film, and what is to be done with each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch

from photoveil.errors import PhotoveilError
from photoveil.find.align import Face, crop
from photoveil.find.detect import overlap
from photoveil.find.people import identify
from photoveil.find.plan import SAME_FACE
from photoveil.find.video.scan import FINE_SIDE
from photoveil.find.video.tracks import Portrait, Track, by_person, mean_of, named_apart, place_of
from photoveil.media.video.reading import VideoFile, Viewer, as_jpeg
from photoveil.options import VIDEO_ACTIONS, Box, Choice, FaceAction, FaceChoice, Options, Person
from photoveil.runtime.model_set import ModelSet


@dataclass(eq=False)
class Subject:
    """One entry of the report."""

    tracks: list[Track]
    portrait: Portrait
    asked: FaceAction
    doubtful: bool = False
    person: Person | None = None
    chosen: Box | None = None
    dose: float = 1
    under_cover: bool = False

    @property
    def action(self) -> FaceAction:
        return self.asked if self.asked in VIDEO_ACTIONS else "keep"

    @property
    def added(self) -> bool:
        return self.tracks[0].still is not None


@dataclass
class Cast:
    """A choice comes first, then an enrolled person's action, then the options."""

    models: ModelSet
    options: Options
    unmet: list[FaceChoice]
    """The choices that have found no face yet."""
    boxes: list[Box]
    subjects: list[Subject] = field(default_factory=list)

    @classmethod
    def of(cls, film: VideoFile, models: ModelSet, options: Options, choices: Sequence[Choice]) -> "Cast":
        width, height = film.upright_size
        for choice in choices:
            if not overlap(choice.box, (0, 0, width, height))[0]:
                message = f"The box {choice.box} lies outside the video, which is {width} x {height}."
                raise PhotoveilError("bad_option", message)
        faces = [choice for choice in choices if isinstance(choice, FaceChoice)]
        return cls(models, options, faces, [c.box for c in choices if c not in faces and c.action == "cover"])

    def _owner(self, group: Sequence[Track], groups: Sequence[Sequence[Track]]) -> Person | None:
        """Of those who are seen at one time, only the likeliest gets a name."""
        if not self.options.people:
            return None
        rivals = [other for other in groups if other is not group and any(a.meets(b) for a in group for b in other)]
        means = [mean_of(each) for each in (group, *rivals)]
        rows = {name: torch.cat([mean[name] for mean in means]) for name in means[0]}
        return identify(self.models, rows, self.options.people)[0]

    def admit(self, tracks: Sequence[Track], *, late: bool = False) -> list[Subject]:
        """A `late` face was found in the saved file, where its box differs a little from run to run."""
        groups, count = by_person(self.models, tracks), len(self.subjects)
        for group in groups:
            best = max((track.portrait for track in group if track.portrait), key=lambda portrait: portrait.worth)
            portrait = named_apart(best, (subject.portrait.box for subject in self.subjects))
            person = self._owner(group, [*groups, *(each.tracks for each in self.subjects[:count] if not each.added)])
            subject = Subject(group, portrait, person.action if person else self.options.faces, person=person)
            subject.doubtful = not person and not group[0].sure
            if subject.doubtful and self.options.detection != "eager":
                subject.asked = "keep"
            for choice in self.unmet:
                if choice.box == portrait.box or (late and overlap(choice.box, portrait.box)[1] > SAME_FACE):
                    subject.asked, subject.chosen, subject.doubtful = choice.action, choice.box, False
                    self.unmet.remove(choice)
                    break
            self.subjects.append(subject)
        return self.subjects[count:]

    def add_the_drawn(self, film: VideoFile, frames: int) -> None:
        """A box that is no track's is a place, for the whole film."""
        view = Viewer(film, FINE_SIDE)
        for choice in [choice for choice in self.unmet if choice.action in VIDEO_ACTIONS]:
            self.unmet.remove(choice)
            face = Face.from_box(choice.box)
            portrait = Portrait(0, 0, choice.box, as_jpeg(crop(view(film.first), face.scaled(view.scale), 160, 0.62)))
            track = Track(0, range(frames), still=place_of(face))
            self.subjects.append(Subject([track], portrait, choice.action, chosen=choice.box))

    def by_frame(self) -> Iterator[list[tuple[Subject, Track]]]:
        """Who is in each frame, without end."""
        waiting = sorted(((s, track) for s in self.subjects for track in s.tracks), key=lambda pair: -pair[1].first)
        present: list[tuple[Subject, Track]] = []
        for index in range(2**62):
            while waiting and waiting[-1][1].first <= index:
                present = [*present, waiting.pop()]
            yield (present := [pair for pair in present if index in pair[1].frames])
