"""Every text, number plate and code of a frame, each once."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from photoveil.find.details.outlines import detail_of, grown, sides
from photoveil.find.region import Detail, window_of
from photoveil.media.image import Frame
from photoveil.report import DetailKind

_ALREADY_FOUND = 0.8
"""An outline is dropped if this share of its core lies within earlier ones."""
_RIM = 0.15
"""What is not the core, as a share of the shorter side."""
_BACKGROUND = (160, 160, 160)
"""Both black and white letters on transparency show against it."""


def _as_seen(frame: Frame) -> Image.Image:
    image = Image.fromarray(frame.pixels)
    if frame.alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, _BACKGROUND), Image.fromarray(frame.alpha))


def find_details(frame: Frame, known: Sequence[Detail] = ()) -> list[Detail]:
    """From the top down, but for what lies within the `known` ones."""
    from photoveil.find.details.codes import find_codes
    from photoveil.find.details.texts import find_lines, text_at

    image, taken, found = _as_seen(frame), np.zeros(frame.pixels.shape[:2], bool), []

    def take(detail: Detail) -> None:
        window = window_of(detail.box, taken.shape)
        taken[window] |= detail.mask(window)

    def is_new(corners: np.ndarray) -> bool:
        margin = -_RIM * min(map(abs, sides(corners)))
        core = detail_of("text", grown(corners, margin, margin), image.size)
        window = window_of(core.box, taken.shape)
        mask = core.mask(window)
        return bool(taken[window][mask].sum() < _ALREADY_FOUND * mask.sum())

    def add(kind: DetailKind, corners: np.ndarray) -> None:
        found.append(detail_of(kind, corners, image.size))
        take(found[-1])

    for detail in known:
        take(detail)
    for corners in find_codes(image):
        if is_new(corners):
            add("code", corners)
    for coarse, lines in zip((False, True), find_lines(image), strict=True):
        if coarse and lines:  # Words that are already found are blanked, or their whole sign would be found too.
            image.paste(_BACKGROUND, mask=Image.fromarray(taken))
        for corners, score in [line for line in lines if is_new(line[0])]:
            if text := text_at(image, corners, score, coarse):
                add(*text)
    return sorted(found, key=lambda detail: detail.box[1::-1])
