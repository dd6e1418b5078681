"""AnonymousNet: a different, natural face."""

from collections.abc import Sequence

from photoveil.actions.anonymize.replace import replace_faces
from photoveil.actions.contract import Evidence, Finding, Paint, Scene, verdict_on, where_it_matters
from photoveil.regions.plan import Target


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint | None]:
    return where_it_matters(targets, lambda faces: replace_faces(scene, faces))


def verify(evidence: Evidence) -> Finding:
    return Finding(verdict_on(evidence.target, recognisable=evidence.matches))
