"""What is left of texts, codes and boxes in a saved frame."""

from collections.abc import Sequence

import numpy as np

from photoveil.actions.cover import GREY, painted_of
from photoveil.options import Box
from photoveil.regions.detect import overlap
from photoveil.regions.reading import find_details
from photoveil.regions.region import Detail, window_of

_BLANK = 16
"""Grey levels by which a file's compression or palette may move a cover."""
_FEWEST = 64
"""So few pixels say nothing, and compression mixes them with their neighbours."""


def is_blank(detail: Detail, saved: np.ndarray) -> bool:
    """Whether its cover reached the file."""
    window = window_of(detail.box, saved.shape)
    inside = saved[window][painted_of(detail, window)]
    sample = inside[:: max(1, len(inside) // 100_000)].mean(1)
    return len(sample) < _FEWEST or bool(np.abs(sample - GREY[0]).mean() < _BLANK)


def readable(saved: np.ndarray, allowed: Sequence[Box]) -> list[Detail]:
    """What a second reading finds, but for what lies mostly in a box that the user left readable."""

    def is_allowed(box: Box) -> bool:
        shared = sum(overlap(box, other)[1] * max(box[2] * box[3], other[2] * other[3]) for other in allowed)
        return shared > 0.5 * box[2] * box[3]

    return [detail for detail in find_details(saved) if not is_allowed(detail.box)]
