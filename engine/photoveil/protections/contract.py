"""What the pipeline gives an action's module, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, cast

import numpy as np

from photoveil.action_table import ACTIONS
from photoveil.find.align import Face
from photoveil.find.plan import Target
from photoveil.options import FaceAction, Options
from photoveil.progress import Tick
from photoveil.render.edits import Edit
from photoveil.report import LookChange, Method, Note
from photoveil.runtime.model_set import ModelSet

Preview = Callable[[Callable[[Face], Sequence[Edit]]], float]
"""The judge's estimate of the chance that a face is found. It is given a function that makes the edits for that face,
wherever it stands in a smaller picture."""


@dataclass(frozen=True)
class Still:
    """What only a photo has."""

    pixels: np.ndarray
    """The frame as it came, which a protection must not change."""
    preview_of: Callable[[Target], Preview]
    photo_seed: int
    """The same each time that this photo is protected. Only who has the original can know it."""


@dataclass(frozen=True)
class Scene:
    shape: tuple[int, ...]
    everyone: Sequence[Target]
    models: ModelSet
    options: Options
    note: Callable[[Note], None]
    seed: int = 0
    """The same for all frames."""
    progress: Tick = lambda _: None
    still: Still | None = None
    """None in a video, where an action that is not `optimised` is asked again for each frame."""

    @property
    def sure_faces(self) -> list[Face]:
        """What is done to one face keeps off the others of these."""
        return [target.face for target in self.everyone if not target.in_doubt]

    def layer_of(self, target: Target) -> tuple[int, float]:
        """A stronger action is painted over a weaker one, and a lower face over a higher one, as people stand in rows.

        In a video the faces keep their order, or two covers that overlap would flicker.
        """
        return ACTIONS[target.action].rank, target.face.features.centre.imag if self.still else 0


@dataclass(frozen=True)
class Change:
    edits: tuple[Edit, ...] = ()
    method: Method | None = None
    held_back: LookChange | None = None


class Protection(Protocol):
    """It never grades itself: the judge does."""

    def changes(self, scene: Scene, targets: Sequence[Target]) -> Sequence[Change]:
        """One for each target."""

    def retry(self, scene: Scene, target: Target, change: Change) -> Target | None:
        """What to try for a face that the judge found exposed. Each action sees to it that its tries come to an end."""


def protection_of(action: FaceAction) -> Protection:
    return cast(Protection, import_module(f"photoveil.protections.{ACTIONS[action].module or action}"))


def unless_negligible(targets: Sequence[Target], changes: Callable[[list[Target]], Sequence[Change]]) -> list[Change]:
    """For an action that needs enough of a face to work with."""
    made = iter(changes([target for target in targets if not target.negligible]))
    return [Change() if target.negligible else next(made) for target in targets]
