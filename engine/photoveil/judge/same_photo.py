"""Whether a picture is a copy of a photo at all, and whether a face in it was painted over."""

from collections.abc import Container

import numpy as np

from photoveil.find.align import crop
from photoveil.judge.faces import FrameBefore
from photoveil.media.image import shrink
from photoveil.render.emoji import shades
from photoveil_models.opencv import cv2

_RELATED = 0.6
"""The correlation of two pictures' outlines from which one is taken for a copy of the other."""
_MORE_FOR_A_SMALL_PART = 0.25
"""How much higher that is for the smallest part, which has more places in which to fit by luck."""
_SMALLEST_CROP, _SIZES_TRIED = 0.2, 28
_SIDE, _THUMBNAIL = 320, 32
_FLAT, _SAME_LEVELS = 2, 6
"""In grey levels: the deviation of a picture with nothing in it, and how far nine tenths of a true copy may be off."""
_AROUND_A_HEAD = 1.15
_LEAST_KNOWN = 0.4
"""The share of a part that has to lie beside the heads."""
_FEATURES, _FEATURES_SIZE = np.s_[30:104, 26:86], (24, 20)
_LEFT_UNDER_A_COVER, _LEFT_UNDER_AN_EMOJI = 0.1, 0.6
"""Of a face's outlines. An emoji's own eyes and mouth lie about where the face's did."""
_BLANK, _EMOJI_LIKE = 2, 7
"""In levels: how far half of a blank face's pixels may be from its main colour, or from an emoji's shades, into which
a small one's eyes and mouth bleed."""
_BLURS = 0.9, 2.5
"""A picture's outlines are the difference of two blurs, with these sigmas."""


def _grey(pixels: np.ndarray) -> np.ndarray:
    return shrink(pixels, _SIDE).mean(2, dtype=np.float32)


def _resized(grey: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(grey, size[::-1], interpolation=cv2.INTER_AREA)


def _outlines(grey: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    small = _resized(grey, size)
    return cv2.GaussianBlur(small, (0, 0), _BLURS[0]) - cv2.GaussianBlur(small, (0, 0), _BLURS[1])


def _distance(aligned: np.ndarray, palette: np.ndarray) -> float:
    """The median over a face's pixels, in levels, to the nearest of those colours."""
    colours = aligned[_FEATURES][::2, ::2].reshape(-1, 1, 3)
    return float(np.median(np.abs(colours - palette).mean(2).min(1)))


def is_painted_over(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether nothing of an aligned face's features is left, whatever a recogniser makes of a blank."""
    first, second = (_outlines(_grey(crop[_FEATURES]), _FEATURES_SIZE).ravel() for crop in (before, after))
    most = _LEFT_UNDER_AN_EMOJI if _distance(after, shades()) <= _EMOJI_LIKE else _LEFT_UNDER_A_COVER
    return bool(first @ second < most * first @ first)


def is_blank(aligned: np.ndarray) -> bool:
    """Whether an aligned face has one colour or an emoji's. A mosaic or a blur keeps some of its own shading."""
    main_colour = np.median(aligned[_FEATURES], (0, 1))
    return _distance(aligned, main_colour) <= _BLANK or _distance(aligned, shades()) <= _EMOJI_LIKE


def _best_fit(scene: np.ndarray, known: np.ndarray, part: np.ndarray) -> float:
    """The highest correlation of `part` with any place in `scene`, counting only the `known` pixels."""
    products, energy, under, count = (
        cv2.matchTemplate(picture, template, cv2.TM_CCORR)
        for picture, template in (
            (scene * known, part),
            (known, part**2),
            (scene**2 * known, part**0),
            (known, part**0),
        )
    )
    return float(((count > _LEAST_KNOWN * part.size) * products / (np.sqrt((energy * under).clip(0)) + 1)).max())


def _beside_the_heads(before: FrameBefore, grey: np.ndarray, widely: Container[int] = ()) -> np.ndarray:
    """The faces that are left out `widely`, by their indices, get room for the largest cover."""
    known, whole = np.ones_like(grey), (slice(0, grey.shape[0]), slice(0, grey.shape[1]))
    for index in range(len(before.faces)):
        face = before.face_in(grey, index)
        head = face.whole_head.circle_around(face.whole_head.centre) if index in widely else face.shape
        known *= ~head.scaled(_AROUND_A_HEAD).holds(whole)
    return known


def lies_in_place(before: FrameBefore, copy: np.ndarray) -> bool:
    """Whether the copy is framed as the original, and shows the same beside the heads."""
    if not before.same_framing(copy):
        return False
    whole, size = _grey(before.small), (_THUMBNAIL, _THUMBNAIL)
    blank = [index for index in range(len(before.faces)) if is_blank(crop(copy, before.face_in(copy, index)))]
    beside = _beside_the_heads(before, whole, blank)
    first, second, known = (_resized(each, size) for each in (whole, _grey(copy), beside))
    differences = np.abs(first - second)[known > 0.999]
    if not differences.size or np.quantile(differences, 0.9) < _SAME_LEVELS:
        return True
    return _best_fit(_outlines(first, size), np.ones_like(known), _outlines(second, size)) > _RELATED


def is_copy_of(before: FrameBefore, copy: np.ndarray) -> bool:
    """Whether the copy shows the original or a part of it, turned or mirrored too, and with heads painted over."""
    whole, grey = _grey(before.small), _grey(copy)
    height, width = whole.shape
    if min(height, width, *copy.shape[:2]) < _THUMBNAIL or max(whole.std(), grey.std()) < _FLAT:
        return True  # There is nothing to tell them apart by.
    if lies_in_place(before, copy):
        return True
    besides = [_beside_the_heads(before, whole, widely) for widely in ((), range(len(before.faces)))]
    for turned in (grey, grey.T):
        rows, columns = (max(3, round(side * _THUMBNAIL / turned.size**0.5)) for side in turned.shape)
        part = _outlines(turned, (rows, columns))
        parts = [np.flip(part, axes).copy() for axes in ((), 0, 1, (0, 1))]
        for share in np.geomspace(1, _SMALLEST_CROP, _SIZES_TRIED):
            scale = max(rows / height, columns / width) / share
            size = max(rows, round(height * scale)), max(columns, round(width * scale))
            scene, masks = _outlines(whole, size), [_resized(beside, size) for beside in besides]
            fits = (_best_fit(scene, mask, each) for mask in (*masks, np.ones_like(scene)) for each in parts)
            if any(fit > _RELATED + (1 - share) * _MORE_FOR_A_SMALL_PART for fit in fits):
                return True
    return False
