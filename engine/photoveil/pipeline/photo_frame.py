"""One frame of a photo: what is planned for its faces, its details and image search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import crop
from photoveil.find.earlier_work import EarlierWork
from photoveil.find.plan import Plan, Target
from photoveil.find.signatures import rows_of
from photoveil.judge.covers import is_covered, is_under_cover, middle_of
from photoveil.judge.faces import FrameBefore
from photoveil.judge.frames import measure_frame
from photoveil.judge.preview import preview_of
from photoveil.judge.verdict import Evidence, FrameScores
from photoveil.media.image import Frame, shrink
from photoveil.options import Options
from photoveil.pipeline.attempts import Subject
from photoveil.pipeline.details import DetailPlan
from photoveil.pipeline.editing import changes_in, in_order
from photoveil.pipeline.frame_hiding import FrameHiding, cause_to_skip
from photoveil.progress import Progress, at_stage, within
from photoveil.protections.contract import Scene, Still
from photoveil.protections.hiding import Hider
from photoveil.render import paint
from photoveil.render.edits import Edit, Opaque
from photoveil.render.surfaces import RgbSurface
from photoveil.report import Note
from photoveil.runtime.model_set import ModelSet
from photoveil.runtime.parallel import meanwhile, second_thread

_OF_FACES, _OF_HIDING = (0.15, 0.7), (0.7, 0.95)
"""Their parts of a frame's progress."""
_OVERRULED = Note(
    "seemed_cloaked",
    "A face seemed to be cloaked already, and was treated as you chose. If it was cloaked, that has undone the first "
    "cloak: start from the original.",
)


@dataclass(frozen=True)
class Run:
    """What a photo's frames have in common."""

    options: Options
    models: ModelSet
    hider: Callable[[], Hider | None]
    """It is loaded for the first frame that needs it, which spares a portrait the time."""
    note: Callable[[Note], None]
    seed: int
    photo_seed: int


class PhotoFrame:
    def __init__(self, run: Run, frame: Frame, plan: Plan, earlier: Sequence[EarlierWork], *, animated: bool) -> None:
        plan = replace(plan, targets=[face.target for face in earlier])
        if any(face.overruled for face in earlier):
            run.note(_OVERRULED)
        self._run, self._ignored, self._edits = run, plan.ignored, list[Edit]()
        self._scene = Scene(frame.pixels.shape, plan.targets, run.models, run.options, run.note, run.seed)
        self._before = FrameBefore.of(run.models, frame.pixels, plan.targets)
        self._painted_for: list[Target | None] = [None] * len(plan.targets)
        self.subjects = [
            Subject(face.target, frame.index, self._scene, seems_cloaked=face.seems_cloaked) for face in earlier
        ]
        self.details = DetailPlan(frame, run.options.details, plan.for_details, self._before.faces)
        may_skip = run.options.retrieval == "auto"
        self._skipped_for = cause_to_skip(self._before, frame, animated, run.options.strength) if may_skip else None
        self._hider = None if self._skipped_for else run.hider()
        self.hiding = self._hider and FrameHiding(self._hider, run.options, self._before)

    def _work_out_faces(self, frame: Frame, progress: Progress) -> None:
        """An optimised change is kept while its face's plan stays. The others depend on their neighbours too."""
        targets, run = [subject.target for subject in self.subjects], self._run
        still = Still(frame.pixels, partial(preview_of, run.models, frame.pixels, self._before.small), run.photo_seed)
        known = {
            index: subject.change
            for index, subject in enumerate(self.subjects)
            if subject.target is self._painted_for[index] and ACTIONS[subject.target.action].optimised
        }
        scene = replace(self._scene, everyone=targets, still=still)
        changes, self._painted_for = changes_in(scene, known, progress), [*targets]
        for subject, change in zip(self.subjects, changes, strict=True):
            subject.change = change
        self._edits = [*in_order(scene, changes), *self.details.edits()]

    def _can_hide_meanwhile(self, hiding: FrameHiding) -> bool:
        """Image search hardly sees a cloak, so hiding need not wait for one."""
        only_cloaks = {subject.target.action for subject in self.subjects} - {"keep"} == {"cloak"}
        one_core = hiding.hider.takes_one_core(self._run.options.strength)
        return only_cloaks and one_core and not hiding.edit and not self.details.covered

    def measure_original(self) -> None:
        """What `measure` needs of the frame as it came, which can be had while it is being saved."""
        _ = self._before.unprotected, self.hiding and self.hiding.codes

    def paint(self, frame: Frame, progress: Progress) -> bool:
        """Protect the frame, which is as it came, and say whether any pixel was touched."""
        hiding, surface = self.hiding, RgbSurface(frame)
        faces = partial(self._work_out_faces, frame, within(progress, *_OF_FACES))
        tick = at_stage(within(progress, *_OF_HIDING), "hiding from image search")
        if hiding and self._can_hide_meanwhile(hiding):
            meanwhile(faces, partial(hiding.work_out, self._before.small, frame), tick)
        else:
            faces()
        paint(surface, self._edits)
        if hiding:
            if not hiding.edit:
                small = shrink(frame.pixels) if self._edits else self._before.small
                with second_thread(wanted=hiding.hider.takes_one_core(self._run.options.strength)) as begin:
                    begin(self.measure_original)
                    hiding.work_out(small, frame, tick)
            assert hiding.edit
            # A change that was made before a cover may trace what is under it.
            paint(surface, [hiding.edit, *self.details.edits()])
        return bool(self._edits or hiding)

    def _signature_rows(self, index: int, evidence: Evidence, saved: Frame) -> bytes:
        """None over earlier work: the real face is not at hand, so they could not be kept from matching it."""
        target = self.subjects[index].target
        came_bare = not (target.protected_before or target.partly_restored or self.subjects[index].seems_cloaked)
        if not (came_bare and target.before and ACTIONS[target.action].optimised):
            return b""
        square = crop(saved.pixels, self._before.face_in(saved.pixels, index))
        return rows_of(target.before, evidence.views, self._before.crops[index], square)

    def measure(self, saved: Frame) -> tuple[list[Evidence], FrameScores]:
        surface, codes = RgbSurface(saved), self.hiding.codes if self.hiding else ()

        def face(index: int, posted: np.ndarray) -> Evidence:
            subject = self.subjects[index]
            opaque = any(isinstance(edit, Opaque) for edit in subject.change.edits)
            gone = opaque and is_covered(surface, self._edits, middle_of(subject.target.face.box))
            evidence = self._before.measure(index, saved.pixels, posted, blank=gone)
            subject.under_cover = is_under_cover(subject.target, subject.change, self._edits, surface.shape)
            subject.signature_rows = self._signature_rows(index, evidence, saved)
            return replace(evidence, seems_cloaked=subject.seems_cloaked)

        evidence, scores = measure_frame(
            self._before, saved.pixels, self._hider, self._run.options, face, codes, self._skipped_for
        )
        details = self.details.measure(saved, self._edits)
        return evidence, replace(scores, details=details, ignored=[*self._ignored, *self.details.ignored])
