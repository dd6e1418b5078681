"""How likely a face search is to match a saved face with another photo of its owner.

Mostly we have only the original. Likeness to that says too little alone: a small or turned face is much like itself,
and also like many strangers. `training.chance` fits each checker's calibration on pairs of different photos.
"""

import math

import numpy as np

from photoveil.find.embed import Description
from photoveil.runtime.model_set import ModelSet, built_in_checker
from photoveil_models.recognisers import Recogniser

SHARP_WIDTH = 64
"""From about this many pixels a face's width no longer matters to a recogniser."""
CLOSE_UP = 48, 88
"""Widths over which a face is taken to have a very like photo online. With an ordinary one assumed, the hardest judge
found nearly twice as many of LFW's people as was stated."""
PORTRAIT = 128, 200
"""Widths over which the `ModelSet.vetoes` get their say. By the checkers alone, the hardest judge found about twice as
many of the studio's hidden faces as was stated."""
_CLOAKS_DIMMING = 0.6
"""A cloak takes no more clarity from a face than this. A blur takes more, and a replaced face gains some."""


def _likeness(before: Description, after: Description, name: str) -> float:
    """1 for the bare face. An enrolled owner's other photos get half the say: the one online may be like this one."""
    own, others = before.embeddings[name], before.of_owner.get(name)
    if others is None:
        return before.likeness(after, name)
    person = own + others
    return (before.likeness(after, name) + float(after.embeddings[name] @ person / (own @ person))) / 2


def features(checker: Recogniser, before: Description, after: Description) -> np.ndarray:
    """That checker's likeness between the two, and what the built-in one tells of them besides."""
    gauge = built_in_checker()
    lead = (_likeness(before, after, checker.name) - checker.threshold) / (1 - checker.threshold)
    alike = gauge.look_alikes(before.embeddings[gauge.name])
    common, shared = (float(each.embeddings[gauge.name] @ alike) for each in (before, after))
    small = math.log(SHARP_WIDTH / np.clip(after.width, 4, SHARP_WIDTH))
    clearer = after.clarity - before.clarity
    someone_else, nobody = max(0, clearer), max(0, -clearer - _CLOAKS_DIMMING)
    return np.array([lead, common, shared, small, small**2, before.clarity, clearer, someone_else, nobody, 1])


def _raised(log_odds: float, to: float, width: float, widths: tuple[int, int]) -> float:
    return float(np.interp(width, widths, (log_odds, max(log_odds, to))))


def _vetoes_for(models: ModelSet, before: Description) -> tuple[Recogniser, ...]:
    return models.vetoes if before.width > PORTRAIT[0] else ()


def with_a_say(models: ModelSet, before: Description) -> tuple[Recogniser, ...]:
    """Those that `chance_of` asks about this face."""
    return *models.checkers, *_vetoes_for(models, before)


def chance_of(models: ModelSet, before: Description, after: Description) -> float:
    """By the hardest judge, and by the checker that sees the most."""

    def log_odds(checker: Recogniser) -> float:
        calibration = checker.card.calibration or built_in_checker().card.calibration_of_others
        assert calibration
        row = features(checker, before, after)
        usual, close_up = (float((np.array(each) @ row).max()) for each in (calibration.usual, calibration.close_up))
        return _raised(usual, close_up, before.width, CLOSE_UP)

    by_checkers = max(map(log_odds, models.checkers))
    by_vetoes = max(map(log_odds, _vetoes_for(models, before)), default=by_checkers)
    return 1 / (1 + math.exp(-_raised(by_checkers, by_vetoes, before.width, PORTRAIT)))
