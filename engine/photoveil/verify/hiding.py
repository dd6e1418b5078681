"""Can image search still find a posted frame?"""

import numpy as np

from photoveil.hiding import Hider
from photoveil.hiding.codes import clearance, code_of, compare
from photoveil.report import RetrievalReport


def verify_hiding(hider: Hider, original: np.ndarray, posted: np.ndarray) -> RetrievalReport:
    """The verdict is that of the model in the loss. The other one's figures show how far it carries over."""
    models = filter(None, (hider.in_loss, hider.held_out))
    reports = tuple(compare(model, code_of(model, original), code_of(model, posted)) for model in models)
    return RetrievalReport(verdict="hidden" if clearance(reports[0]) > 0 else "still_matches", models=reports)
