"""Leave a face as it is: on request, or because its cloak failed and was taken off."""

from collections.abc import Sequence

from photoveil.find.plan import Target
from photoveil.protections.contract import Evidence, Finding, Scene, verdict_on


def apply(scene: Scene, targets: Sequence[Target]) -> list[None]:
    return [None] * len(targets)


def verify(evidence: Evidence) -> Finding:
    target = evidence.target
    return Finding("kept" if target.asked == "keep" else verdict_on(target, recognisable=True))
