"""Every text, number plate and code of a frame, each once."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from photoveil.find.details.outlines import detail_of, grown, sides
from photoveil.find.region import Detail, window_of
from photoveil.media.image import Frame
from photoveil.report import DetailKind

_KNOWN = 0.8
"""A find that lies this much within earlier ones is no news."""
_BEHIND = (160, 160, 160)
"""Both black and white letters on transparency show against it."""


def _as_seen(frame: Frame) -> Image.Image:
    image = Image.fromarray(frame.pixels)
    if frame.alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, _BEHIND), Image.fromarray(frame.alpha))


def find_details(frame: Frame, known: Sequence[Detail] = ()) -> list[Detail]:
    """From the top down, but for what lies within the `known` ones."""
    from photoveil.find.details.codes import find_codes
    from photoveil.find.details.texts import find_lines, text_at

    image, taken, found = _as_seen(frame), np.zeros(frame.pixels.shape[:2], bool), []

    def take(detail: Detail) -> None:
        window = window_of(detail.box, taken.shape)
        taken[window] |= detail.mask(window)

    def is_new(corners: np.ndarray) -> bool:
        margin = -0.15 * min(map(abs, sides(corners)))
        core = detail_of("text", grown(corners, margin, margin), image.size)
        window = window_of(core.box, taken.shape)
        mask = core.mask(window)
        return bool(taken[window][mask].sum() < _KNOWN * mask.sum())

    def add(kind: DetailKind, corners: np.ndarray) -> None:
        found.append(detail_of(kind, corners, image.size))
        take(found[-1])

    for detail in known:
        take(detail)
    for corners in find_codes(image):
        if is_new(corners):
            add("code", corners)
    for far, lines in zip((False, True), find_lines(image), strict=True):
        if far and lines:  # A sign is not found anew for the words on it that are known.
            image.paste(_BEHIND, mask=Image.fromarray(taken))
        for corners, score in [line for line in lines if is_new(line[0])]:
            if text := text_at(image, corners, score, far):
                add(*text)
    return sorted(found, key=lambda detail: detail.box[1::-1])
