"""The search for a change that hides one photo."""

import random
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from photoveil.hiding.canvas import Canvas, make_canvas
from photoveil.hiding.cwdm import cwdm_loss, hamming_distance
from photoveil.hiding.verify import clearance, code_of, compare
from photoveil.imaging import as_posted
from photoveil.optimize.descent import descend
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import ssim, to_tensor
from photoveil.options import Strength
from photoveil_models.backbones import Backbone
from photoveil_models.hash_models import HashModel


@dataclass(frozen=True)
class Effort:
    least_ssim: float
    gain: float
    most: float
    steps: int


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(0.985, 0.3, 8, 12),
    "balanced": Effort(0.97, 0.45, 14, 16),
    "strong": Effort(0.95, 0.6, 20, 32),
}
STASH_ROUNDS, STASH_STEPS = 4, 4
SAFE_BITS = 3
"""The clearance that ends the search: the file's own encoding may still cost a bit or two."""
CROPS = (1.0, 4 / 5)


def _varied(images: Tensor, chance: random.Random) -> Tensor:
    """A random part of the frame: in its own shape, or in one that sites crop to."""
    height, width = images.shape[-2:]
    shape = chance.choice((width / height, width / height, *CROPS))
    rows, columns = (
        max(1, round(side * chance.uniform(0.7, 1)))
        for side in (min(height, width / shape), min(width, height * shape))
    )
    top, left = chance.randint(0, height - rows), chance.randint(0, width - columns)
    return images[..., top : top + rows, left : left + columns]


class _Search:
    def __init__(self, model: HashModel, surrogate: Backbone, pixels: np.ndarray, canvas: Canvas, seed: int | None):
        self.model, self.surrogate, self.pixels, self.canvas = model, surrogate, pixels, canvas
        self.chance = random.Random(seed)
        self.features = model.backbone(to_tensor(pixels).to(canvas.image.device))
        self.code = model.head.codes(self.features)
        self.centres = torch.cat([self.code, model.references.centres])
        self.posting = torch.zeros_like(canvas.image)

    def disguise_loss(self, images: Tensor, _: int) -> Tensor:
        head = self.model.head
        mean = head.class_features.mean(0)
        nearest, decoy = (head.codes(head.class_features) @ head(self.features)[0]).topk(2).indices
        features = self.surrogate(_varied(images, self.chance)) - mean
        likeness = cosine_similarity(features, head.class_features - mean)
        return likeness[nearest] - likeness[decoy] + 0.5 * cosine_similarity(features, self.features - mean)

    def stash_loss(self, images: Tensor, _: int) -> Tensor:
        head = self.model.head
        codes = head(self.model.backbone(images + self.posting)).mul(0.7).tanh()
        shortfall = (head.threshold + 9 - hamming_distance(codes, self.centres)).relu()
        return shortfall.square().sum(1)

    def posted_clearance(self, parameters: Tensor) -> int:
        changed = self.pixels.copy()
        add_stretched(changed, (self.canvas.render(parameters) - self.canvas.image)[0])
        return clearance(compare(self.model, self.code, code_of(self.model, as_posted(changed))))


@torch.no_grad()
def find_change(
    model: HashModel,
    surrogate: Backbone,
    pixels: np.ndarray,
    spare: np.ndarray | None,
    effort: Effort,
    *,
    grey: bool,
    seed: int | None,
) -> Tensor:
    device = model.head.weight.device
    canvas = make_canvas(pixels, spare, gain=effort.gain, most=effort.most, grey=grey, device=device)
    search = _Search(model, surrogate, pixels, canvas, seed)
    generator = torch.Generator().manual_seed(search.chance.getrandbits(63))
    noise = torch.randn(1, 4, *canvas.image.shape[-2:], generator=generator).to(device)
    # A smooth photo cannot spend the whole budget within its bounds, and trying to would saturate every pixel.
    least_ssim = max(effort.least_ssim, float(ssim(canvas.render(noise), canvas.image)))
    parameters = descend(
        0.02 * noise, canvas.render, search.disguise_loss, canvas.image, least_ssim=least_ssim, steps=effort.steps
    )
    tried = []
    for _ in range(STASH_ROUNDS):
        parameters = descend(
            parameters,
            canvas.render,
            search.stash_loss,
            canvas.image,
            least_ssim=least_ssim,
            steps=STASH_STEPS,
            rate=0.2,
        )
        tried.append((search.posted_clearance(parameters), parameters))
        if tried[-1][0] >= SAFE_BITS:
            break
    return (canvas.render(max(tried, key=lambda attempt: attempt[0])[1]) - canvas.image)[0]
