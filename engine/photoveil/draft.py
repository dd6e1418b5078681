"""One frame on its way: what is planned for it, painting that, and planning again after what was measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from torch import Tensor

from photoveil.action_table import ACTIONS
from photoveil.actions.contract import Evidence, Paint, Scene, performer
from photoveil.actions.cover import cover_detail, under_cover
from photoveil.hiding import Hider
from photoveil.hiding.canvas import face_mask
from photoveil.imaging import Frame, shrink
from photoveil.optimize.stretch import add_stretched
from photoveil.options import FaceAction, Options
from photoveil.regions.align import crop
from photoveil.regions.plan import Plan, Target
from photoveil.regions.region import Detail
from photoveil.report import DetailReport, FaceReport
from photoveil.runtime.model_set import ModelSet
from photoveil.verify.details import is_blank, readable
from photoveil.verify.faces import Original
from photoveil.verify.verdict import Measured, measure

Progress = Callable[[str, float], None]
_REREADINGS = 3
"""How often what is still read in the saved file gets a cover too."""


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
        self._details, self._ignored = dict(plan.details), plan.ignored
        self._unpainted: list[Detail] = []
        self._rereadings = _REREADINGS
        self._next = targets
        self.original = Original.of(run.models, frame.pixels, targets)
        self._paints: dict[tuple[int, FaceAction], Paint | None] = {}
        self._painted: list[np.ndarray] = []
        self._hiding: Tensor | None = None
        self._hidden_for = targets

    @property
    def settled(self) -> bool:
        """Whether the last measurement left nothing more to try."""
        return self._next is self._targets and not self._unpainted

    @property
    def _covered(self) -> list[Detail]:
        return [detail for detail, verdict in self._details.items() if verdict == "hidden"]

    def _apply(self, pixels: np.ndarray, progress: Progress) -> None:
        run, targets = self._run, self._targets
        new = [index for index, target in enumerate(targets) if (index, target.action) not in self._paints]
        done = 0
        for action in dict.fromkeys(targets[index].action for index in new):
            rows = [index for index in new if targets[index].action == action]
            tick = partial(_tell, progress, ACTIONS[action].stage, done / len(new), len(rows) / len(new))
            scene = Scene(pixels, targets, run.models, run.options, run.seed, tick, run.warn, run.photo_seed)
            paints = performer(action).apply(scene, [targets[index] for index in rows])
            self._paints |= {(index, action): paint for index, paint in zip(rows, paints, strict=True)}
            done += len(rows)

    def paint(self, frame: Frame, progress: Progress) -> bool:
        """Protect the frame, which is as it came, and say whether any pixel was touched."""
        self._details |= dict.fromkeys(self._unpainted, "hidden")
        self._targets, self._unpainted, touched = self._next, [], bool(self._covered)
        self._apply(frame.pixels, progress)
        for index, target in sorted(enumerate(self._targets), key=lambda pair: ACTIONS[pair[1].action].rank):
            if paint := self._paints[index, target.action]:
                paint(frame, target.dose)
                touched = True
        self._cover_details(frame)
        if hider := self._run.hider:
            if self._hiding is None:
                progress("hiding from image search", 0.7)
                options, was = self._run.options, self.original.small
                spare = face_mask([target.face for target in self._targets], frame.pixels.shape)
                small = shrink(frame.pixels) if touched else was
                self._hiding = hider.change(small, spare, strength=options.strength, seed=options.seed, original=was)
                self._hidden_for = self._targets
            add_stretched(frame.pixels, self._hiding)
            self._cover_details(frame)  # A change that was made before a cover may trace what is under it.
        self._painted = [crop(frame.pixels, target.face) for target in self._targets]
        return touched or hider is not None

    def _cover_details(self, frame: Frame) -> None:
        for detail in self._covered:
            cover_detail(frame, detail)

    def _verify_details(self, saved: np.ndarray) -> list[DetailReport]:
        verdicts = self._details | {each: "still_readable" for each in self._covered if not is_blank(each, saved)}
        if self._run.options.details == "cover":
            kept = [detail.box for detail, verdict in self._details.items() if verdict == "kept"]
            left = readable(saved, [*kept, *self._ignored])
            verdicts |= dict.fromkeys(left, "still_readable")
            if left and self._rereadings:
                self._unpainted, self._rereadings = left, self._rereadings - 1
        return [
            DetailReport(kind=detail.kind, box=detail.box, verdict=verdict, frame=self._index)
            for detail, verdict in verdicts.items()
        ]

    def verify(self, saved: np.ndarray) -> Measured:
        """Measure the frame as it was saved, and plan again for what failed."""
        original, options, again = self.original, self._run.options, {}

        def face(index: int, posted: np.ndarray) -> FaceReport:
            target, seen = self._targets[index], original.sight(index, saved, posted)
            assert seen.crop is not None and seen.ssim is not None
            painted = self._painted[index].astype(int)
            lost, laid = (np.abs(each - painted).mean() for each in (seen.crop, original.crops[index]))
            ssim = None if any(_reaches(other, target) for other in self._targets) else seen.ssim
            facts = seen.matches, seen.chance, ssim, lost < laid / 2, self._paints[index, target.action]
            finding = performer(target.action).verify(Evidence(target, self._targets, options, original.shape, *facts))
            if finding.again:
                again[index] = finding.again
            seen = seen if finding.chance is None else replace(seen, chance=replace(seen.chance, now=finding.chance))
            report = original.report(index, target, seen, finding.verdict, self._index)
            overlapped = under_cover(target, self._targets, self._covered, original.shape)
            return replace(report, under_cover=overlapped, method=finding.method)

        measured = measure(original, saved, self._run.hider, options, face)
        # A change of faces can spoil the hiding that was made for the old ones.
        spoilt = measured.retrieval.verdict == "still_matches" and self._hidden_for is not self._targets
        if spoilt:
            self._hiding = None
        if again or spoilt:
            self._next = [again.get(index, target) for index, target in enumerate(self._targets)]
        return replace(measured, details=self._verify_details(saved), ignored=self._ignored)
