"""Can image search still find a posted frame?"""

from collections.abc import Sequence

import numpy as np

from photoveil.find.align import Face
from photoveil.options import Strength
from photoveil.protections.hiding import Hider
from photoveil.protections.hiding.codes import compare
from photoveil.protections.hiding.room import lack_of_room
from photoveil.report.retrieval import RetrievalReport


def codes_of(hider: Hider, pixels: np.ndarray) -> list[np.ndarray]:
    return [model.code(pixels) for model in hider.judges]


def verify_hiding(
    hider: Hider,
    original: np.ndarray,
    posted: np.ndarray,
    faces: Sequence[Face] = (),
    codes: Sequence[np.ndarray] = (),
    strength: Strength | None = None,
) -> RetrievalReport:
    """The verdict is that of the model in the loss. The other one's figures show how far it carries over.

    `faces` are the original's, and so are `codes`, if they are known already. `strength` is the one it was hidden at.
    """
    reports = tuple(map(compare, hider.judges, codes or codes_of(hider, original), codes_of(hider, posted)))
    if reports[0].verdict == "hidden":
        return RetrievalReport(verdict="hidden", models=reports, strength=strength)
    return RetrievalReport(
        verdict="still_matches", models=reports, cause=lack_of_room(original, faces), strength=strength
    )
