"""What the pipeline gives an action's module, and what it gets back. See docs/architecture.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, cast

import numpy as np

from photoveil.find.plan import Target
from photoveil.media.image import Frame
from photoveil.options import FaceAction, Options
from photoveil.report import Method, Verdict
from photoveil.runtime.model_set import ModelSet
from photoveil.runtime.parallel import Tick

SMALL_WIDTH = 32
"""A cloak that fails on a narrower face had too few pixels to work with."""

Paint = Callable[[Frame, float], None]
"""Puts one target's change on a frame, at its `Target.dose`. It is used again when the frame is made anew."""


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    """The frame as it came, which `apply` must not change."""
    everyone: Sequence[Target]
    models: ModelSet
    options: Options
    seed: int
    """The same for all of a photo's frames."""
    progress: Tick
    warn: Callable[[str], None]
    photo_seed: int = 0
    """As `seed`, but the same each time that this photo is protected. Only who has the original can know it."""


@dataclass(frozen=True)
class Chance:
    """That a search matches a face with another photo of its owner."""

    now: float
    bare: float
    """Had nothing been done."""

    @property
    def hardly_lower(self) -> bool:
        return self.now > 0.7 * self.bare


@dataclass(frozen=True)
class Evidence:
    """What was measured of one target in the saved file."""

    target: Target
    everyone: Sequence[Target]
    options: Options
    frame_shape: tuple[int, ...]
    matches: bool
    """Some recogniser takes it for the same face as in the original."""
    chance: Chance
    ssim: float | None
    """None where another target's change reaches into this one's square."""
    as_painted: bool
    """It is far closer to what was painted than the original is."""
    paint: Paint | None = None


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    again: Target | None = None
    """What to try in its place. Each action sees to it that such tries come to an end."""
    chance: float | None = None
    """In place of the measured one, where the action knows better."""
    method: Method | None = None


class Protection(Protocol):
    def apply(self, scene: Scene, targets: Sequence[Target]) -> Sequence[Paint | None]:
        """One for each target; None leaves it untouched."""

    def verify(self, evidence: Evidence) -> Finding: ...


def protection_of(action: FaceAction) -> Protection:
    return cast(Protection, import_module(f"photoveil.protections.{action.replace('anonymize', 'replace')}"))


def verdict_on(target: Target, *, recognisable: bool) -> Verdict:
    """For an action that needs enough of a face to work with."""
    if target.negligible:
        return "negligible"
    if recognisable:
        return "too_small" if target.width < SMALL_WIDTH else "still_matches"
    return "hidden"


def where_it_matters(targets: Sequence[Target], paints: Callable[[list[Target]], list[Paint]]) -> list[Paint | None]:
    """`paints` for the targets that are not negligible, and None for the rest."""
    made = iter(paints([target for target in targets if not target.negligible]))
    return [None if target.negligible else next(made) for target in targets]
