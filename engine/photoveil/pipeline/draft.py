"""One frame on its way: what is planned for it, painting that, and planning again after what was measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from PIL import Image

from photoveil.action_table import ACTIONS
from photoveil.find.align import crop
from photoveil.find.plan import Plan, Target
from photoveil.judge.faces import Original
from photoveil.judge.hiding import codes_of
from photoveil.judge.verdict import Measured, measure
from photoveil.media.image import Frame, shrink
from photoveil.optimize.stretch import add_stretched
from photoveil.options import FaceAction, Options
from photoveil.pipeline.details import DetailDraft
from photoveil.protections.contract import Evidence, Paint, Scene, protection_of
from photoveil.protections.cover import under_cover
from photoveil.protections.hiding import Hider, face_mask
from photoveil.report import FaceReport
from photoveil.runtime.model_set import ModelSet
from photoveil.runtime.parallel import Tick, meanwhile

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Run:
    """What a photo's frames have in common."""

    options: Options
    models: ModelSet
    hider: Hider | None
    seed: int
    warn: Callable[[str], None]
    photo_seed: int = 0


def _tell(progress: Progress, stage: str, start: float, length: float, share: float) -> None:
    progress(stage, 0.15 + 0.55 * (start + length * share))


def _reaches(other: Target, target: Target) -> bool:
    """Whether a stronger action, which may take in a head and shoulders, is near enough to show on this face."""
    distance = abs(other.face.centre - target.face.centre)
    reach = 160 * abs(other.face.step) + 60 * abs(target.face.step)
    return ACTIONS[other.action].rank > ACTIONS[target.action].rank and distance < reach


class Draft:
    def __init__(self, run: Run, frame: Frame, plan: Plan) -> None:
        targets = plan.targets
        self._run, self._index, self._targets = run, frame.index, targets
        faces, self._ignored = [target.face for target in targets], plan.ignored
        self._details = DetailDraft(frame, run.options.details, plan.for_details, faces)
        self._next = targets
        self.original = Original.of(run.models, frame.pixels, targets)
        self._paints: dict[tuple[int, FaceAction], Paint | None] = {}
        self._painted: list[np.ndarray] = []
        self._hiding: np.ndarray | None = None
        self._hidden_for = targets
        self._codes: list[np.ndarray] = []

    @property
    def settled(self) -> bool:
        """Whether the last measurement left nothing more to try."""
        return self._next is self._targets and self._details.settled

    def _apply(self, pixels: np.ndarray, progress: Progress) -> None:
        run, targets = self._run, self._targets
        new = [index for index, target in enumerate(targets) if (index, target.action) not in self._paints]
        done = 0
        for action in dict.fromkeys(targets[index].action for index in new):
            rows = [index for index in new if targets[index].action == action]
            tick = partial(_tell, progress, ACTIONS[action].stage, done / len(new), len(rows) / len(new))
            scene = Scene(pixels, targets, run.models, run.options, run.seed, tick, run.warn, run.photo_seed)
            paints = protection_of(action).apply(scene, [targets[index] for index in rows])
            self._paints |= {(index, action): paint for index, paint in zip(rows, paints, strict=True)}
            done += len(rows)

    def _paint_faces(self, frame: Frame, progress: Progress) -> None:
        self._apply(frame.pixels, progress)
        for index, target in sorted(enumerate(self._targets), key=lambda pair: ACTIONS[pair[1].action].rank):
            if paint := self._paints[index, target.action]:
                paint(frame, target.dose)

    def _can_hide_meanwhile(self, hider: Hider) -> bool:
        """Image search hardly sees a cloak, so hiding need not wait for one."""
        faint = {target.action for target in self._targets} - {"keep"} == {"cloak"} and not self._details.covered
        return faint and not self._paints and hider.takes_one_core(self._run.options.strength)

    def _hide(self, hider: Hider, small: np.ndarray, frame: Frame, tick: Tick) -> None:
        options, was = self._run.options, self.original.small
        spare = face_mask([target.face for target in self._targets], frame.pixels.shape)
        if frame.alpha is not None:  # What is transparent is saved as black.
            spare = np.maximum(spare, np.asarray(Image.fromarray(frame.alpha).resize(spare.shape[::-1])) < 8)
        self._hiding = hider.change(
            small, spare, strength=options.strength, seed=options.seed, original=was, progress=tick
        )
        self._hidden_for = self._targets

    def measure_original(self) -> None:
        """What `verify` needs of the frame as it came, which can be had while it is being saved."""
        _ = self.original.unprotected
        if self._run.hider and not self._codes:
            self._codes = codes_of(self._run.hider, self.original.small)

    def paint(self, frame: Frame, progress: Progress) -> bool:
        """Protect the frame, which is as it came, and say whether any pixel was touched."""
        self._targets, hider = self._next, self._run.hider

        def hiding(share: float) -> None:
            progress("hiding from image search", 0.7 + 0.25 * share)

        def faces() -> None:
            self._paint_faces(frame, progress)
            if sum(target.action == "cloak" for target in self._targets) == 1:  # Hiding takes longer than one cloak.
                self.measure_original()

        if hider and self._can_hide_meanwhile(hider):
            meanwhile(faces, partial(self._hide, hider, self.original.small, frame), hiding)
        else:
            self._paint_faces(frame, progress)
        touched = any(self._paints[index, target.action] for index, target in enumerate(self._targets))
        touched |= self._details.paint(frame)
        if hider:
            if self._hiding is None:
                self._hide(hider, shrink(frame.pixels) if touched else self.original.small, frame, hiding)
            assert self._hiding is not None
            add_stretched(frame.pixels, torch.from_numpy(self._hiding))
            self._details.paint(frame)  # A change that was made before a cover may trace what is under it.
        self._painted = [crop(frame.pixels, target.face) for target in self._targets]
        return touched or hider is not None

    def verify(self, frame: Frame) -> Measured:
        """Measure the frame as it was saved, and plan again for what failed."""
        original, options, again = self.original, self._run.options, {}
        saved, covered = frame.pixels, self._details.covered

        def face(index: int, posted: np.ndarray) -> FaceReport:
            target, seen = self._targets[index], original.sight(index, saved, posted)
            assert seen.crop is not None and seen.ssim is not None
            painted = self._painted[index].astype(int)
            lost, laid = (np.abs(each - painted).mean() for each in (seen.crop, original.crops[index]))
            ssim = None if any(_reaches(other, target) for other in self._targets) else seen.ssim
            facts = seen.matches, seen.chance, ssim, lost < laid / 2, self._paints[index, target.action]
            finding = protection_of(target.action).verify(
                Evidence(target, self._targets, options, original.shape, *facts)
            )
            if finding.again:
                again[index] = finding.again
            seen = seen if finding.chance is None else replace(seen, chance=replace(seen.chance, now=finding.chance))
            report = original.report(index, target, seen, finding.verdict, self._index)
            overlapped = under_cover(target, self._targets, covered, original.shape)
            return replace(report, under_cover=overlapped, method=finding.method)

        measured = measure(original, saved, self._run.hider, options, face, self._codes)
        found = measured.retrieval
        # A change of faces can spoil the hiding that was made for the old ones.
        spoilt = found.verdict == "still_matches" and not found.cause and self._hidden_for is not self._targets
        if spoilt:
            self._hiding = None
        if again or spoilt:
            self._next = [again.get(index, target) for index, target in enumerate(self._targets)]
        details = self._details.verify(frame)
        return replace(measured, details=details, ignored=[*self._ignored, *self._details.ignored])
