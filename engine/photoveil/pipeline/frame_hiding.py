"""One frame's change against image search, which lasts from one attempt to the next unless new faces spoil it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from photoveil.judge.faces import FrameBefore
from photoveil.judge.hiding import codes_of
from photoveil.media.image import Frame
from photoveil.options import Options
from photoveil.progress import Tick
from photoveil.protections.hiding import Hider, face_mask
from photoveil.render.edits import Overlay
from photoveil.report import RetrievalReport

_TRANSPARENT = 8
"""Below this alpha a pixel is saved as black."""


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
        spare, options = face_mask(self._before.faces, frame.pixels.shape), self._options
        if frame.alpha is not None:
            spare = np.maximum(spare, np.asarray(Image.fromarray(frame.alpha).resize(spare.shape[::-1])) < _TRANSPARENT)
        original = self._before.small
        self.edit = Overlay(
            self.hider.change(
                small, spare, strength=options.strength, seed=options.seed, original=original, progress=tick
            )
        )
        self._is_from_an_earlier_attempt = False

    def plan_again(self, measured: RetrievalReport | None) -> bool:
        """Drop a change that fails now that the faces under it are others, and say whether it was dropped."""
        fails = measured is not None and measured.verdict == "still_matches" and not measured.cause
        spoilt = fails and self._is_from_an_earlier_attempt
        self.edit, self._is_from_an_earlier_attempt = None if spoilt else self.edit, True
        return spoilt
