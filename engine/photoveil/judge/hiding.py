"""Can image search still find a posted frame?"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from photoveil.find.align import Face
from photoveil.protections.hiding import Hider
from photoveil.protections.hiding.canvas import lack_of_room
from photoveil.protections.hiding.codes import code_of, compare
from photoveil.report.retrieval import RetrievalReport


def codes_of(hider: Hider, pixels: np.ndarray) -> list[Tensor]:
    return [code_of(model, pixels) for model in hider.judges]


def verify_hiding(
    hider: Hider,
    original: np.ndarray,
    posted: np.ndarray,
    faces: Sequence[Face] = (),
    codes: Sequence[Tensor] = (),
) -> RetrievalReport:
    """The verdict is that of the model in the loss. The other one's figures show how far it carries over.

    `faces` are the original's, and so are `codes`, if they are known already.
    """
    reports = tuple(map(compare, hider.judges, codes or codes_of(hider, original), codes_of(hider, posted)))
    if reports[0].verdict == "hidden":
        return RetrievalReport(verdict="hidden", models=reports)
    return RetrievalReport(verdict="still_matches", models=reports, cause=lack_of_room(original, faces))
