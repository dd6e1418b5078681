"""APF: a faint change that moves a face away from its owner in a recogniser's eyes."""

from collections.abc import Sequence

from photoveil.find.plan import Target
from photoveil.protections.cloak.batches import cloak_all
from photoveil.protections.cloak.canvas import warp_of
from photoveil.protections.contract import Change, Scene, unless_negligible
from photoveil.protections.fallback import fallback


def changes(scene: Scene, targets: Sequence[Target]) -> list[Change]:
    def cloaked(faces: list[Target]) -> list[Change]:
        pairs = zip(faces, cloak_all(scene, faces), strict=True)
        return [Change((warp_of(target.face, cloak.planes),), held_back=cloak.held_back) for target, cloak in pairs]

    return unless_negligible(targets, cloaked)


def retry(scene: Scene, target: Target, change: Change) -> Target | None:
    """It has grown as far as it may. Without a fallback it stays on, as it still lowers the chance."""
    return fallback(scene, target)
