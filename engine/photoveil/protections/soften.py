"""Take a face's detail away, as if its head were out of focus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import Face
from photoveil.find.embed import crops_for
from photoveil.find.plan import Target
from photoveil.find.region import Oval
from photoveil.media.image import Frame
from photoveil.optimize.stretch import STRIP_PIXELS
from photoveil.optimize.visibility import blur, to_tensor
from photoveil.protections.contract import Evidence, Finding, Paint, Scene, verdict_on, where_it_matters

BLURS = (4.2, 5.5, 7.5)
"""Sigmas in aligned pixels, of which a face is 80 wide. It gets the first after which no recogniser knows it."""
MOST_CHANCE = 0.2
MOST_DOSE = 2.0
_CORE, _FADE = 46, 1.1
"""Half the width of what gets the whole blur, and how many such widths it then takes to come back into focus."""
_BODY = 0.3
"""The share of the blur that the hair and shoulders get. A sharp body under a soft face would give it away."""
_LEVELS = (1 / 8, 1 / 4, 1 / 2, 1)
"""Focus fades through these shares of the blur. Fading between sharp and soft alone would show both at once."""


def _oval(face: Face, half_width: float) -> Oval:
    return Oval(face.centre + 4j * face.step, half_width * face.step, 1.25)


def _defocused(pixels: np.ndarray, sigma: float) -> Tensor:
    """1 x 3 x h x w, to be stretched back. So few samples leave nothing that sharpening could recover."""
    height, width = pixels.shape[:2]
    factor = max(1, 0.6 * sigma)
    size = max(1, round(height / factor)), max(1, round(width / factor))
    small = F.interpolate(torch.tensor(pixels)[None].permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    # A lens mixes light, not the file's levels, so that highlights spread.
    return blur((small / 255) ** 2.2, sigma / factor) ** (1 / 2.2) * 255


def _grain(pixels: np.ndarray) -> float:
    """The deviation of the sensor's noise, which a lens does not blur."""
    top, left = (max(0, side // 2 - 200) for side in pixels.shape[:2])
    grey = pixels[top : top + 400, left : left + 400].mean(2)
    checks = grey[1:, 1:] - grey[1:, :-1] - grey[:-1, 1:] + grey[:-1, :-1]
    return float(np.median(np.abs(checks))) / 1.35 if checks.size else 0


def soften(frame: Frame, face: Face, sigma: float, spare: Sequence[Face], seed: int) -> None:
    """In place. The faces to `spare` stay sharp, except where this face's own features lie."""
    head, sigma = _oval(face, _CORE), sigma * abs(face.step)
    body = Oval(face.centre + 60j * face.step, 75 * face.step, 1.7)
    rows, columns = body.window(frame.pixels.shape, abs(body.across) * body.height * 0.6)
    region = frame.pixels[rows, columns]
    if not region.size:
        return
    height, width = region.shape[:2]
    levels = [_defocused(region, sigma * share) for share in _LEVELS]
    grain, chance = _grain(frame.pixels[head.window(frame.pixels.shape)]), torch.Generator().manual_seed(seed)
    near = [other for other in spare if abs(other.centre - body.centre) < 240 * abs(face.step) + 80 * abs(other.step)]
    strip = max(1, STRIP_PIXELS // width)
    for first in range(0, height, strip):
        last = min(first + strip, height)
        window = slice(rows.start + first, rows.start + last), columns
        distances = head.distances(window)
        depth = (1 - (distances - 1) / _FADE).clip(0, 1) ** 2
        depth = np.maximum(depth, _BODY * ((1.6 - body.distances(window)) / 0.6).clip(0, 1) ** 2)
        for other in near:
            clear = ((_oval(other, 42).distances(window) - 1) / 0.35).clip(0, 1)
            depth *= np.maximum(clear**2, ((0.85 - distances) / 0.15).clip(0, 1))
        shares = torch.from_numpy(depth).float()
        places = (torch.arange(width) + 0.5) / width, (torch.arange(first, last) + 0.5) / height
        grid = 2 * torch.stack(torch.meshgrid(*places, indexing="xy"), 2)[None] - 1
        mixed = to_tensor(region[first:last])
        for level, low, high in zip(levels, (0, *_LEVELS), _LEVELS, strict=False):
            soft = F.grid_sample(level, grid, "bicubic", "border", False)
            mixed.lerp_(soft, ((shares - low) / (high - low)).clamp(0, 1))
        mixed += grain * torch.randn(shares.shape, generator=chance) * (shares / _LEVELS[0]).clamp(max=1)
        region[first:last] = mixed[0].round_().clamp_(0, 255).permute(1, 2, 0).numpy()
        if frame.alpha is not None:  # Transparency could draw the face as well as colour can.
            frame.alpha[window][distances < 1] = 255


def _enough(scene: Scene, target: Target) -> float:
    crops = crops_for(scene.models, scene.pixels, [target.face])
    for sigma in BLURS[:-1]:
        soft = {r: r.embed(blur(crops[r], sigma * r.size * r.zoom / 112)).cpu() for r in scene.models.recognisers}
        if all((rows * target.embeddings[r.name]).sum() <= r.threshold for r, rows in soft.items()):
            return sigma
    return BLURS[-1]


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint | None]:
    spare = [other.face for other in scene.everyone if other.action != "soften"]

    def paint_of(target: Target) -> Paint:
        sigma = _enough(scene, target)
        return lambda frame, dose: soften(frame, target.face, sigma * dose, spare, scene.seed)

    return where_it_matters(targets, lambda faces: list(map(paint_of, faces)))


def verify(evidence: Evidence) -> Finding:
    """A face that was a blur to begin with goes on matching itself, so there the chance alone decides."""
    target = evidence.target
    verdict = verdict_on(target, recognisable=evidence.matches and evidence.chance.now > MOST_CHANCE)
    more = verdict not in ("hidden", "negligible") and target.dose < MOST_DOSE
    return Finding(verdict, replace(target, dose=1.5 * target.dose) if more else None)
