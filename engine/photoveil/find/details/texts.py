"""Where text and number plates are. A line is read only to tell text from texture, and a plate from other text."""

import re
from collections.abc import Iterator

import numpy as np
from PIL import Image

from photoveil.find.details.outlines import area, grown, sides, straightened
from photoveil.report import DetailKind
from photoveil.runtime.parallel import side_by_side
from photoveil_models.text_reader import LINE_HEIGHT, STRIDE, text_reader

_LEAST_SHORT, _MOST_LONG, _MOST_ENLARGED = 736, 2000, 3
_COARSE = 400
"""The longer side of a second look, for letters that are too large for the first."""
_SURE_LINE, _SURE_WORD, _SURE_LETTER = 0.85, 0.5, 0.9
_LARGE = 0.01
"""Of the picture. Something is read into any car or house of this size, but seldom more than three letters."""
_SHAPES = set("oO0Il1一二三口")
"""Wheels, posts, bars and windows are read as these."""
_PLATE = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d]{5,8}")


def _lines(image: Image.Image, scale: float) -> list[tuple[np.ndarray, float]]:
    width, height = (max(1, round(side * scale / STRIDE)) * STRIDE for side in image.size)
    resized = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    lines = []
    for points, score in text_reader().lines(np.asarray(resized)):
        corners = points[:, 0] * image.width / width + 1j * points[:, 1] * image.height / height
        across, down = map(abs, sides(corners))
        lines.append((np.roll(corners, -1) if down > 1.5 * across else corners, score))
    return lines


def find_lines(image: Image.Image) -> list[list[tuple[np.ndarray, float]]]:
    """What may be text, from a close look and from a far one."""
    fine = min(max(1, _LEAST_SHORT / min(image.size)), _MOST_LONG / max(image.size), _MOST_ENLARGED)
    scales = [fine, min(_COARSE / max(image.size), fine / 3)]
    text_reader()
    return side_by_side(lambda scale, _: _lines(image, scale), scales, lambda _: None)


def _readings(image: Image.Image, corners: np.ndarray) -> Iterator[tuple[str, float]]:
    """Either way up, and then without its upper and lower edges, where smaller lines may be."""
    for outline in (corners, grown(corners, 0, -0.18 * abs(sides(corners)[1]))):
        across, down = map(abs, sides(outline))
        width = int(np.clip(LINE_HEIGHT * across / max(down, 1), 16, 40 * LINE_HEIGHT))
        line = straightened(image, outline, (width, LINE_HEIGHT))
        for way_up in (line, line[::-1, ::-1]):
            text, score = text_reader().read(np.pad(way_up, ((0, 0), (0, 24), (0, 0)), constant_values=128))
            yield "".join(filter(str.isalnum, text)), score


def _kind(image: Image.Image, corners: np.ndarray, score: float, far: bool) -> DetailKind | None:
    across, down = map(abs, sides(corners))
    plainly_a_line = score > _SURE_LINE and not far
    if plainly_a_line and across > 8 * down:  # Too long for a plate, and a page has hundreds.
        return "text"
    large = area(corners) > _LARGE * image.width * image.height
    for text, sure in _readings(image, corners):
        if large and len(text) == 1 and not text.isdigit():  # A wheel, or a letter that names nobody.
            continue
        telling = set(text) - _SHAPES or (text.isdigit() and len(text) > 1 and sure > _SURE_LETTER)
        if telling and sure > (_SURE_WORD if len(text) > (3 if large else 1) and not far else _SURE_LETTER):
            return "plate" if _PLATE.fullmatch(text) else "text"
    return "text" if plainly_a_line and across > 1.5 * down else None  # It may be in a script that we cannot read.


def text_at(image: Image.Image, corners: np.ndarray, score: float, far: bool) -> tuple[DetailKind, np.ndarray] | None:
    """What a line is, and all that has to go with it. None if it is no text. From `far`, lines come out roomier."""
    kind, height = _kind(image, corners, score, far), abs(sides(corners)[1])
    if kind is None:
        return None
    along, above = (0.3, 0.2) if kind == "plate" else (0.05, 0)  # A plate has its country and its seals too.
    return kind, grown(corners, (along - 0.05 * far) * height + 1, (above - 0.1 * far) * height + 1)
