"""Judge a copy of a photo, not knowing what was done to it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.errors import PhotoveilError
from photoveil.judge.faces import Original
from photoveil.judge.verdict import Measured, measure
from photoveil.media.image import Frame, shrink
from photoveil.optimize.visibility import blur, to_tensor
from photoveil.options import Options
from photoveil.protections.contract import verdict_on
from photoveil.protections.hiding import Hider
from photoveil.report import FaceReport

MOST_CHANCE = 0.5
_RELATED = 0.6
"""The correlation of two pictures' outlines from which one is taken for a copy of the other."""
_SMALLEST_CROP = 0.2
_THUMBNAIL = 32


def _grey(pixels: np.ndarray) -> Tensor:
    return to_tensor(shrink(pixels, 320)).mean(1, keepdim=True)


def _outlines(grey: Tensor, size: tuple[int, int]) -> Tensor:
    small = F.interpolate(grey, size, mode="bilinear", antialias=True)
    return blur(small, 0.8) - blur(small, 2.5)


def _covered(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether nothing of the features is left, whatever a recogniser makes of a blank."""
    first, second = (_outlines(_grey(crop[30:104, 26:86]), (24, 20)).flatten() for crop in (before, after))
    return bool(first @ second < 0.1 * first @ first)


def _best_fit(scene: Tensor, known: Tensor, parts: Tensor) -> float:
    """The highest correlation of any of `parts` with any place in `scene`, counting only the `known` pixels."""
    products, energy = F.conv2d(scene * known, parts), F.conv2d(known, parts**2)
    under = F.conv2d(scene**2 * known, torch.ones_like(parts[:1]))
    enough = F.conv2d(known, torch.ones_like(parts[:1])) > 0.4 * parts[0].numel()
    return float((enough * products / ((energy * under).clamp(min=0).sqrt() + 1)).max())


def _related(original: Original, copy: np.ndarray) -> bool:
    """Whether the copy shows the original or a part of it, turned or mirrored too, and with heads painted over."""
    whole, grey = _grey(original.small), _grey(copy)
    height, width = whole.shape[2:]
    if min(height, width, *copy.shape[:2]) < _THUMBNAIL or max(whole.std(), grey.std()) < 2:
        return True  # There is nothing to tell them apart by.
    bare = torch.ones_like(whole)
    for target in original.targets:
        head = target.face.scaled(width / original.shape[1]).shape
        window = head.window(whole.shape[2:], 0.15 * abs(head.across))
        bare[0, 0][window] *= torch.from_numpy(head.distances(window) > 1.15)
    if original.same_framing(copy):
        size = (_THUMBNAIL, _THUMBNAIL)
        before, after, known = (F.interpolate(each, size, mode="area") for each in (whole, grey, bare))
        if not (known == 1).any() or (before - after)[known == 1].abs().quantile(0.9) < 6:
            return True
    for turned in (grey, grey.transpose(2, 3)):
        unit = (turned.shape[2] * turned.shape[3]) ** 0.5 / _THUMBNAIL
        rows, columns = (max(3, round(side / unit)) for side in turned.shape[2:])
        part = _outlines(turned, (rows, columns))
        parts = torch.cat([part.flip(axes) for axes in ((), (2,), (3,), (2, 3))])
        for share in np.geomspace(1, _SMALLEST_CROP, 28):
            scale = max(rows / height, columns / width) / share
            size = max(rows, round(height * scale)), max(columns, round(width * scale))
            scene, known = _outlines(whole, size), F.interpolate(bare, size, mode="area")
            # A small part has more places in which to fit by luck.
            bar = _RELATED + (1 - share) * 0.25
            if any(_best_fit(scene, mask, parts) > bar for mask in (known, torch.ones_like(known))):
                return True
    return False


def measure_copy(original: Original, copy: Frame, hider: Hider | None, options: Options) -> Measured:
    elsewhere = original.found_in(copy.pixels)

    def face(index: int, posted: np.ndarray) -> FaceReport:
        target, seen = original.targets[index], original.search(index, copy.pixels, posted, elsewhere)
        if seen.crop is not None and _covered(original.crops[index], seen.crop):
            target, seen = replace(target, action="cover"), original.search(index, copy.pixels, None, elsewhere)
        chance = seen.chance
        verdict = verdict_on(target, recognisable=chance.now > MOST_CHANCE or (seen.matches and chance.hardly_lower))
        if target.face.doubtful and target.action == "keep" and verdict != "hidden":
            verdict = "kept"
        return replace(original.report(index, target, seen, verdict, copy.index), asked=None)

    measured = measure(original, copy.pixels, hider, options, face)
    recognised = any(face.chance and face.chance > MOST_CHANCE for face in measured.faces)
    if not recognised and not _related(original, copy.pixels):
        raise PhotoveilError("different_photo", "These are two different photos. Give the original, then its copy.")
    return measured
