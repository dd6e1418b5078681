"""Leave a face as it is."""

from collections.abc import Sequence

from photoveil.find.plan import Target
from photoveil.protections.contract import Change, Scene


def changes(scene: Scene, targets: Sequence[Target]) -> list[Change]:
    return [Change()] * len(targets)


def retry(scene: Scene, target: Target, change: Change) -> None:
    return None
