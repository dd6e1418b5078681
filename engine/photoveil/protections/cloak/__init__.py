"""APF: a faint change that moves a face away from its owner in a recogniser's eyes."""

from collections.abc import Sequence

from photoveil.find.plan import Target
from photoveil.protections.cloak.batches import cloak_all
from photoveil.protections.cloak.canvas import warp_of
from photoveil.protections.cloak.floor import kept_above
from photoveil.protections.cloak.growth import GROWTH, Cloak
from photoveil.protections.contract import Change, Scene, unless_negligible
from photoveil.protections.fallback import fallback

_NEAR = 0.7
"""The share of its strength's whole loss of SSIM from which a cloak is measured on the photo's own pixels."""


def changes(scene: Scene, targets: Sequence[Target]) -> list[Change]:
    def change(target: Target, cloak: Cloak) -> Change:
        assert scene.still
        edit, floor = warp_of(target.face, cloak.planes), GROWTH[target.strength].least_ssim
        near_the_floor = 1 - cloak.ssim > _NEAR * (1 - floor)
        return Change(
            (kept_above(floor, scene.still.pixels, edit) if near_the_floor else edit,), held_back=cloak.held_back
        )

    return unless_negligible(targets, lambda faces: list(map(change, faces, cloak_all(scene, faces))))


def retry(scene: Scene, target: Target, change: Change) -> Target | None:
    """It has grown as far as it may. Without a fallback it stays on, as it still lowers the chance."""
    return fallback(scene, target)
