"""One frame's change against image search, which lasts from one attempt to the next unless new faces spoil it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from photoveil.judge.faces import FrameBefore
from photoveil.judge.hiding import codes_of
from photoveil.media.image import Frame
from photoveil.options import Options, Strength
from photoveil.progress import Tick
from photoveil.protections.hiding import Hider
from photoveil.protections.hiding.parameters import PARAMETERS
from photoveil.protections.hiding.room import head_mask, is_stretched_over, usable_share
from photoveil.render.edits import Overlay
from photoveil.report.retrieval import Cause, RetrievalReport

_TRANSPARENT = 8
"""Below this alpha a pixel is saved as black."""
_MOST_OF_HEADS, _LEAST_ROOM = 0.05, 0.2
"""Shares of a photo. With more heads it is a photo of people, and with less room a change misleads no search."""
_LEAST_ROOM_IF_STRETCHED = 0.45
"""A stretched change has to be fainter. With less room it left unseen models' features at a cosine of 0.95 or more."""


def _spared(before: FrameBefore, frame: Frame) -> np.ndarray:
    spare = head_mask(before.faces, frame.pixels.shape)
    if frame.alpha is None:
        return spare
    return np.maximum(spare, np.asarray(Image.fromarray(frame.alpha).resize(spare.shape[::-1])) < _TRANSPARENT)


def cause_to_skip(before: FrameBefore, frame: Frame, animated: bool, strength: Strength) -> Cause | None:
    """Why `auto` leaves the frame alone, if it does. It needs no model."""
    if animated:
        return "animated"
    if head_mask(before.faces, frame.pixels.shape).mean() > _MOST_OF_HEADS:
        return "mostly_face"
    stretched = is_stretched_over(before.small)
    along_edges = PARAMETERS[strength].unseen(stretched=stretched).limits.along_edges
    room = usable_share(before.small, _spared(before, frame), along_edges=along_edges, spares_skin=bool(before.faces))
    least = _LEAST_ROOM_IF_STRETCHED if stretched else _LEAST_ROOM
    return "too_plain" if room < least else None


class FrameHiding:
    def __init__(self, hider: Hider, options: Options, before: FrameBefore) -> None:
        self.hider, self._options, self._before = hider, options, before
        self.edit: Overlay | None = None
        self._is_from_an_earlier_attempt = False

    @cached_property
    def codes(self) -> Sequence[np.ndarray]:
        return codes_of(self.hider, self._before.small)

    def work_out(self, small: np.ndarray, frame: Frame, tick: Tick) -> None:
        """`small` is the frame at the size that a site shows, with whatever is to be painted under the change."""
        options = self._options
        change = self.hider.change(
            small,
            _spared(self._before, frame),
            strength=options.strength,
            seed=options.seed,
            unseen=options.retrieval == "auto",
            has_faces=bool(self._before.faces),
            original=self._before.small,
            progress=tick,
        )
        self.edit = Overlay(change)
        self._is_from_an_earlier_attempt = False

    def plan_again(self, measured: RetrievalReport | None) -> bool:
        """Drop a change that fails now that the faces under it are others, and say whether it was dropped."""
        fails = measured is not None and measured.falls_short and not measured.cause
        spoilt = fails and self._is_from_an_earlier_attempt
        self.edit, self._is_from_an_earlier_attempt = None if spoilt else self.edit, True
        return spoilt
