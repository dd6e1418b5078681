"""Whether opaque covers reached the saved frame, and whom else they hide."""

from collections.abc import Sequence

import numpy as np

from photoveil.find.detect import overlap
from photoveil.find.plan import Target
from photoveil.find.region import Detail, Window, window_of
from photoveil.options import Box
from photoveil.protections.contract import Change
from photoveil.protections.cover import stays_visible
from photoveil.render.covers import colours_of, covered_by
from photoveil.render.edits import Edit, Mosaic, Opaque
from photoveil.render.surfaces import Surface

_AS_PAINTED = 14
"""The mean difference in brightness that a file's compression or palette may make of a cover."""
_FEWEST = 64
"""So few pixels say nothing, and compression mixes them with their neighbours."""
_NOTICED = 0.15
"""The share of a face that is to stay visible which covers may take unremarked."""


def _reaches(edit: Opaque | Mosaic, window: Window) -> bool:
    rows, columns = window
    box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
    if isinstance(edit.area, Detail):
        return overlap(edit.area.box, box)[0] > 0
    return all(
        part.stop > own.start and part.start < own.stop
        for part, own in zip(edit.area.outline.window((rows.stop, columns.stop), 1), window, strict=True)
    )


def middle_of(box: Box) -> Box:
    """Of a face's box: its eyes, nose and mouth."""
    x, y, width, height = box
    return x + width // 5, y + height // 5, width - 2 * (width // 5), height - 2 * (height // 5)


def is_covered(saved: Surface, edits: Sequence[Edit], part: Box | Detail) -> bool:
    """Whether that part of the frame looks as the opaque ones among the frame's `edits` would have it."""
    window = saved.fitted(window_of(part.box if isinstance(part, Detail) else part, saved.shape))
    wanted = (
        part.mask(window) if isinstance(part, Detail) else np.ones([each.stop - each.start for each in window], bool)
    )
    if not wanted.any():
        return True
    expected = np.full(wanted.shape, np.inf, np.float32)
    for edit in edits:
        if isinstance(edit, Opaque) and _reaches(edit, window):
            np.copyto(expected, saved.luma(colours_of(edit, saved, window)), where=covered_by(edit.area, window))
    errors = np.abs(saved.luma(saved.read(window)) - expected)[wanted].clip(max=255)
    return bool(errors.mean() < _AS_PAINTED or (isinstance(part, Detail) and len(errors) < _FEWEST))


def is_under_cover(target: Target, change: Change, edits: Sequence[Edit], shape: tuple[int, ...]) -> bool:
    """Whether its own `change` leaves it visible, and yet the covers among the frame's `edits` hide a part of it."""
    window = target.face.features.window(shape)
    near = [edit for edit in edits if isinstance(edit, Opaque | Mosaic) and _reaches(edit, window)]
    if not near or not stays_visible(target) or any(isinstance(edit, Opaque | Mosaic) for edit in change.edits):
        return False
    own, hidden = target.face.features.holds(window), np.any([covered_by(edit.area, window) for edit in near], 0)
    return bool((own & hidden).sum() > _NOTICED * own.sum())
