"""A photo as the pipeline's medium: each frame is planned alone, and painted in place."""

import hashlib
import secrets
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from photoveil.action_table import outranks
from photoveil.find.earlier_work import earlier_work, signatures_matter
from photoveil.find.follow import Follower
from photoveil.find.numbers import numbered_choices
from photoveil.find.plan import Plan, check_places, faces_to_plan, plan
from photoveil.find.signatures import signature_of
from photoveil.judge.verdict import Evidence
from photoveil.media.image import Encoded, Frame, Photo, clean, decode, encode
from photoveil.options import Choice, Options
from photoveil.pipeline import attempts
from photoveil.pipeline.attempts import Measured, Subject
from photoveil.pipeline.details import ONLY_PLATES
from photoveil.pipeline.loading import hider_for
from photoveil.pipeline.photo_frame import PhotoFrame, Run
from photoveil.progress import Progress, within
from photoveil.report import Note, Report, Result
from photoveil.runtime.model_set import load_models
from photoveil.runtime.parallel import both

_CHILDREN_GUESSED = Note(
    "children_guessed", "Age is guessed, and some children are missed. Check each face that was taken for an adult's."
)


def _seeds_of(frames: Photo, options: Options) -> tuple[int, int]:
    """A `Run`'s `seed` and `photo_seed`. The pixels count, so that a user's seed does not send two photos one way."""
    sample = next(iter(frames)).pixels[::8, ::8].tobytes()
    photos = int.from_bytes(hashlib.blake2b(sample + str(options.seed).encode(), digest_size=7).digest())
    if options.seed is None:
        return secrets.randbits(63), photos
    return (options.seed * 0x9E3779B1 + zlib.crc32(sample)) % 2**63, photos


class _PhotoMedium:
    most_attempts = 12
    """A fallback, two further doses and four further readings of text all come to an end before this."""

    def __init__(
        self,
        data: bytes,
        options: Options,
        choices: Sequence[Choice],
        signatures: Sequence[bytes],
        notes: list[Note],
        progress: Progress,
    ) -> None:
        self._data, self._frames = data, list[PhotoFrame]()
        self._signatures, self.embeddings, self.patches = signatures, list[bytes](), list[bytes]()
        self._unpainted = [decode(data)]
        """Decoding again for a second attempt spares every other photo the memory of a copy."""
        models, downloading = load_models(options, choices), partial(progress, "downloading models")
        hider = cache(partial(hider_for, options, notes, to_hide=True, downloading=downloading))
        self._choices = choices
        self.run = Run(options, models, hider, notes.append, *_seeds_of(self._unpainted[0], options))

    @property
    def subjects(self) -> list[Subject]:
        return [subject for frame in self._frames for subject in frame.subjects]

    def _plan(self, frame: Frame, *, animated: bool) -> Plan:
        """For each frame in turn. The choices are placed on the first, and followed through the others."""
        models, options, pixels = self.run.models, self.run.options, frame.pixels
        faces = faces_to_plan(models, pixels, options)
        if not frame.index:
            choices = options.choices([*numbered_choices(faces, options), *self._choices])
            check_places(choices, pixels.shape[1], len(pixels), "photo")
            self._follower = Follower(choices)
        planned = plan(models, pixels, options, self._follower.choices_in(pixels), frame.index > 0, faces)
        if animated:
            self._follower.settle(pixels, planned)
        return planned

    def heeds_signatures(self) -> bool:
        photo = self._unpainted.pop()
        for frame in photo:
            targets = self._plan(frame, animated=len(photo) > 1).targets
            if signatures_matter(frame.pixels, targets, self._signatures):
                return True
        return False

    def _paint(self, frames: Photo, progress: Progress) -> bool:
        """Each frame in place, planning it the first time. Says whether any pixel was touched."""
        touched = False
        for frame in frames:
            part = within(progress, frame.index / len(frames), (frame.index + 1) / len(frames))
            if frame.index == len(self._frames):
                part("finding faces", 0.05)
                planned = self._plan(frame, animated=len(frames) > 1)
                earlier = earlier_work(frame.pixels, planned.targets, self._signatures)
                self.embeddings += [face.key for face in earlier if face.key]
                self.patches += [face.patch for face in earlier if face.patch]
                self._frames.append(PhotoFrame(self.run, frame, planned, earlier, animated=bool(frames.timing)))
            touched |= self._frames[frame.index].paint(frame, part)
        return touched

    def save(self, progress: Progress) -> Report:
        photo, options = self._unpainted.pop() if self._unpainted else decode(self._data), self.run.options
        touched = self._paint(photo, progress)
        progress("saving", 1)

        def written() -> tuple[Encoded, Photo]:
            credit = options.keep_credit
            file = (
                encode(photo, options.format, keep_credit=credit)
                if touched
                else clean(self._data, options.format, keep_credit=credit)
            )
            return file, decode(file.data)

        saved, _ = both(written, lambda: list(map(PhotoFrame.measure_original, self._frames)))
        self.file, self._saved = saved
        return Report(
            format=self.file.format,
            removed_metadata=self.file.removed_metadata,
            details_searched=options.details != "keep",
            notes=tuple(Note("file_changed", warning) for warning in self.file.warnings),
        )

    def measure(self, progress: Progress) -> Measured:
        evidence: dict[Subject, list[Evidence]] = {}
        scores = []
        for frame, saved in zip(self._frames, self._saved, strict=True):
            progress("checking", (saved.index + 0.5) / len(self._saved))
            of_faces, of_frame = frame.measure(saved)
            evidence |= {subject: [each] for subject, each in zip(frame.subjects, of_faces, strict=True)}
            scores.append(of_frame)
        del self._saved
        return Measured(evidence, scores)

    def plan_again(self, measured: Measured, progress: Progress) -> bool:
        pairs = zip(self._frames, measured.frames, strict=True)
        hiding = [frame.hiding.plan_again(scores.retrieval) for frame, scores in pairs if frame.hiding]
        return any(hiding) or not all(frame.details.settled for frame in self._frames)


def heeds(data: bytes, options: Options, choices: Sequence[Choice], signatures: Sequence[bytes]) -> bool:
    """Whether `protect` would treat any face otherwise with these signatures than without."""
    medium = _PhotoMedium(data, replace(options, device="cpu"), choices, signatures, [], lambda *_: None)
    return medium.heeds_signatures()


def protect(
    data: bytes, options: Options, choices: Sequence[Choice], signatures: Sequence[bytes], progress: Progress
) -> Result:
    progress("reading", 0)
    notes = [ONLY_PLATES] if options.details == "plates" else []
    medium = _PhotoMedium(data, options, choices, signatures, notes, progress)
    report = attempts.protect(medium, medium.run.models, notes, progress)
    guessed = [face for face in report.faces if options.tells_children() and not (face.chosen or face.person)]
    if any(outranks(options.children, face.action) for face in guessed):
        report = report.with_notes([_CHILDREN_GUESSED])
    if any(face.action == "anonymize" for face in report.faces):
        from photoveil.protections.replace.replace import attribute_privacy

        report = replace(report, attribute_privacy=attribute_privacy(options))
    signature = signature_of(subject.signature_rows for subject in medium.subjects)
    return Result(medium.file.data, report, signature, tuple(medium.embeddings), tuple(medium.patches))
