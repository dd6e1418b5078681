"""The search for a change that hides one photo: first a disguise that other networks fall for too, then CWDM."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from photoveil.hiding.canvas import Canvas
from photoveil.hiding.cwdm import cwdm_loss, hamming_distance, hdm_loss
from photoveil.hiding.verify import clearance, code_of, compare
from photoveil.imaging import as_posted
from photoveil.optimize.descent import descend
from photoveil.optimize.device import reduced_precision
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.options import Strength
from photoveil_models.backbones import Backbone
from photoveil_models.hash_models import HashModel


@dataclass(frozen=True)
class Effort:
    least_ssim: float
    """At the models' scale, where it is lower than at the photo's."""
    gain: float
    most: float
    disguise_steps: int


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(0.985, gain=0.35, most=8, disguise_steps=6),
    "balanced": Effort(0.965, gain=0.55, most=14, disguise_steps=12),
    "strong": Effort(0.951, gain=0.9, most=24, disguise_steps=24),
}
STASH_ROUNDS = ((4, 0.25), (5, 0.35), (8, 0.5), (8, 0.3))
"""Steps and rate. Short, gentle rounds come first, as they leave more of the disguise in place."""
SAFE_BITS = 3
"""The clearance that ends the search: the file's own encoding may still cost a bit or two."""
AIM_BITS = 9
"""The clearance that the loss asks of the soft code."""
HDM_WEIGHT = 200
SITE_SHAPES = (1.0, 4 / 5)


def _random_crop(images: Tensor, chance: random.Random) -> Tensor:
    """In the frame's own shape, or in one that sites crop to."""
    height, width = images.shape[-2:]
    shape = chance.choice((width / height, width / height, *SITE_SHAPES))
    largest = (min(height, width / shape), min(width, height * shape))
    rows, columns = (round(side * chance.uniform(0.75, 1)) for side in largest)
    top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
    return images[..., top : top + rows, left : left + columns]


class Search:
    def __init__(
        self,
        model: HashModel,
        surrogate: Backbone,
        pixels: np.ndarray,
        canvas: Canvas,
        effort: Effort,
        seed: int | None,
    ) -> None:
        self.model, self.surrogate, self.pixels, self.canvas, self.effort = model, surrogate, pixels, canvas, effort
        self.chance = random.Random(seed)
        generator = torch.Generator().manual_seed(self.chance.getrandbits(63))
        self.noise = torch.randn(1, 4, *canvas.image.shape[-2:], generator=generator).to(canvas.image.device)
        self.features = model.backbone(to_tensor(pixels).to(canvas.image.device))
        self.code = model.head.codes(self.features)

    def disguise_loss(self, images: Tensor, _step: int) -> Tensor:
        """Away from the photo's own features and its nearest class's, towards the second nearest class's."""
        head = self.model.head
        nearest, decoy = (head.codes(head.class_features) @ head(self.features)[0]).topk(2).indices
        mean = head.class_features.mean(0)
        with reduced_precision(images.device):
            features = self.surrogate(_random_crop(images, self.chance))
        likeness = cosine_similarity(features - mean, torch.cat([head.class_features, self.features]) - mean)
        return likeness[nearest] - likeness[decoy] + 0.5 * likeness[-1]

    def stash_loss(self, posting: Tensor, images: Tensor, _step: int) -> Tensor:
        """CWDM, and the pass mark itself: CWDM ignores the photo's own code, and weighs small clusters little."""
        backbone, head, references = self.model.backbone, self.model.head, self.model.references
        with reduced_precision(images.device):
            features = backbone.net(backbone.prepare(images) + posting)
        codes = head(features.float()).tanh()
        distances = hamming_distance(codes, torch.cat([self.code, references.centres]))
        shortfall = (head.threshold + AIM_BITS - distances).relu()
        clusters = cwdm_loss(codes, references) * len(references.centres) / len(references.codes)
        # Without HDM, the shortest way out of the decoy's cluster is back, which undoes the disguise.
        return clusters + (shortfall**3).sum(1) + HDM_WEIGHT * hdm_loss(codes, self.code)

    def post(self, parameters: Tensor) -> tuple[Tensor, np.ndarray]:
        """The change, and the photo as a site would show it."""
        change, changed = (self.canvas.render(parameters) - self.canvas.image)[0], self.pixels.copy()
        add_stretched(changed, change)
        return change, as_posted(changed)

    def improve(self, parameters: Tensor, loss: Callable[[Tensor, int], Tensor], steps: int, rate: float) -> Tensor:
        image, render = self.canvas.image, self.canvas.render
        # A smooth photo cannot spend the whole budget within its bounds, and trying to would saturate every pixel.
        least_ssim = max(self.effort.least_ssim, float(ssim(render(1.5 * self.noise), image)))
        return descend(parameters, render, loss, image, least_ssim=least_ssim, steps=steps, rate=rate)

    def run(self) -> Tensor:
        prepare = self.model.backbone.prepare
        parameters = self.improve(0.05 * self.noise, self.disguise_loss, self.effort.disguise_steps, 0.5)
        (change, posted), attempts = self.post(parameters), []
        for steps, rate in STASH_ROUNDS:
            # Stretching, rounding and JPEG have no gradient: what they did to the last change is added as it is.
            posting = prepare(to_tensor(posted).to(change.device)) - prepare(self.canvas.image + change)
            parameters = self.improve(parameters, partial(self.stash_loss, posting), steps, rate)
            change, posted = self.post(parameters)
            bits = clearance(compare(self.model, self.code, code_of(self.model, posted)))
            attempts.append((bits, change))
            if bits >= SAFE_BITS:
                break
            if bits < -2:
                self.canvas = self.canvas.loosened()
        return max(attempts, key=lambda attempt: attempt[0])[1]
