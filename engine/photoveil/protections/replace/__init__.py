"""AnonymousNet: a different, natural face."""

import dataclasses
from collections.abc import Sequence

from photoveil.find.plan import Target
from photoveil.protections.cloak import UNLIKELY, fallback
from photoveil.protections.contract import Evidence, Finding, Paint, Scene, verdict_on
from photoveil.protections.replace.replace import Replacement, replace_face
from photoveil.runtime.parallel import Tick, in_turn, side_by_side

NO_WAY = "A face could not be replaced with one that looks right. It may be turned away, or partly hidden."


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint | None]:
    def paint_of(target: Target, tick: Tick) -> Paint | None:
        tick(0)
        if target.negligible:
            return None
        if not (paint := replace_face(scene, target)):
            scene.warn(NO_WAY)
        return paint

    return (side_by_side if scene.models.device.type == "cpu" else in_turn)(paint_of, targets, scene.progress)


def verify(evidence: Evidence) -> Finding:
    """A new face that still matches stays on where the fallback would only leave the old one."""
    target, paint = evidence.target, evidence.paint
    method = paint.method if isinstance(paint, Replacement) else None
    # A small face matches this very photo of it by its blur and light alone.
    recognisable = not method or (evidence.matches and evidence.chance.now > UNLIKELY)
    verdict, instead = verdict_on(target, recognisable=recognisable), fallback(evidence)
    settled = verdict in ("hidden", "negligible") or (method and instead == "keep")
    return Finding(verdict, None if settled else dataclasses.replace(target, action=instead), method=method)
