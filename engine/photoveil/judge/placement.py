"""Where in a photo a cropped, turned or mirrored copy lies, so that a face is measured even if no detector finds it."""

import numpy as np

from photoveil.judge.faces import FrameBefore
from photoveil.judge.same_photo import lies_in_place
from photoveil.media.image import shrink
from photoveil_models.opencv import cv2

_SIDE, _MOST_POINTS = 800, 1500
"""The longer side at which the two pictures are compared, and by how many points of each."""
_DISTINCT = 0.75
"""Lowe's ratio: a point's best match counts if it is at most this share as far away as the second best."""
_FEWEST_AGREEING = 10
_SLACK = 2.0
"""In pixels at that side: how far a match may be off and still agree, and a corner may move in an uncropped copy."""


def _points(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SIFT's places and descriptors."""
    sift = cv2.SIFT.create(_MOST_POINTS, enable_precise_upscale=True)
    points, descriptors = sift.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    return np.array([point.pt for point in points]) + 0.5, descriptors


def _fit(original: tuple[np.ndarray, np.ndarray], copy: np.ndarray) -> tuple[int, np.ndarray]:
    """How many matches agree on a similarity from the copy to the original, and its 2 x 3 matrix."""
    (there, known), (here, descriptors) = original, _points(copy)
    nearest = cv2.BFMatcher().knnMatch(descriptors, known, 2) if min(len(there), len(here)) > 1 else ()
    pairs = {best.trainIdx: best.queryIdx for best, second in nearest if best.distance < _DISTINCT * second.distance}
    if len(pairs) < _FEWEST_AGREEING:
        return 0, np.eye(2, 3)
    matrix, agree = cv2.estimateAffinePartial2D(
        here[list(pairs.values())], there[list(pairs)], ransacReprojThreshold=_SLACK
    )
    return int(agree.sum()), matrix


def in_the_originals_frame(before: FrameBefore, copy: np.ndarray) -> np.ndarray | None:
    """The copy, framed as the original is, and black where it lacks a part. None if its place cannot be told."""
    original, small = shrink(before.small, _SIDE), shrink(copy, _SIDE)
    known = _points(original)
    (plain, matrix), (mirrored, mirrored_matrix) = (_fit(known, each) for each in (small, cv2.flip(small, 1)))
    if max(plain, mirrored) < _FEWEST_AGREEING:
        return copy if lies_in_place(before, copy) else None
    if mirrored > plain:
        copy, matrix = cv2.flip(copy, 1), mirrored_matrix
    corners = matrix @ np.array([[0, small.shape[1]], [0, len(small)], [1, 1]])
    if before.same_framing(copy) and np.abs(corners - [[0, original.shape[1]], [0, len(original)]]).max() < _SLACK:
        return copy
    # It keeps the copy's own sharpness, up to the original's.
    step = np.hypot(*matrix[:, 0]) * max(small.shape[:2])
    scale = min(max(copy.shape[:2]) / step, before.shape[1] / original.shape[1])
    copy = shrink(copy, round(step * scale))
    turn = matrix[:, :2] * scale * small.shape[1] / copy.shape[1]
    shift = matrix[:, 2] * scale + turn.sum(1) / 2 - 0.5  # OpenCV counts from a pixel's centre.
    width = max(1, round(original.shape[1] * scale))
    size = width, max(1, round(width * before.shape[0] / before.shape[1]))
    return cv2.warpAffine(copy, np.column_stack([turn, shift]), size, flags=cv2.INTER_CUBIC)
