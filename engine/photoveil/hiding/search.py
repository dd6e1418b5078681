"""The search for a change that hides one photo: first a disguise that other networks fall for too, then CWDM."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from photoveil.hiding.canvas import Canvas
from photoveil.hiding.codes import clearance, compare
from photoveil.hiding.cwdm import cwdm_loss, hamming_distance, hardened, rim_loss
from photoveil.hiding.disguise import Disguise
from photoveil.hiding.surrogate import Surrogate
from photoveil.imaging import as_posted
from photoveil.optimize.descent import unit
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Strength
from photoveil.runtime.device import reduced_precision
from photoveil_models.hash_models import HashModel, Partner


@dataclass(frozen=True)
class Effort:
    least_ssim: float
    """At the models' scale, where it is lower than at the photo's."""
    gain: float
    most: float
    disguise_steps: int
    rim_rounds: int = 0
    """Until this round, a photo that passes goes on while any reference photo retrieves it."""


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(0.985, gain=0.35, most=8, disguise_steps=2),
    "balanced": Effort(0.965, gain=0.55, most=14, disguise_steps=4),
    "strong": Effort(0.951, gain=0.9, most=24, disguise_steps=12, rim_rounds=4),
}
STASH_ROUNDS = (3, 2, 2, 3, 4, 6, 6)
"""Steps between one look at the posted photo and the next."""
STASH_RATE = 0.3
"""The longest step, as a share of the change. Steps shorten near the aim, which leaves the disguise in place."""
MOMENTUM = 0.3
GENTLE_ROUNDS = 2
"""Later ones are for hard photos: they follow the model's exact gradient to the pass mark, within looser bounds."""
SAFE_BITS = 3
"""The clearance that ends the search: the file's own encoding may still cost a bit or two."""
AIM_BITS = 9
"""The clearance that the loss asks for."""


def _gradient(loss: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    with torch.enable_grad():
        with reduced_precision(images.device):
            total = loss(images.requires_grad_()).sum()
        return torch.autograd.grad(total, images)[0]


class Search:
    def __init__(
        self, model: HashModel, pixels: np.ndarray, original: np.ndarray, canvas: Canvas, effort: Effort
    ) -> None:
        self.model, self.pixels, self.canvas, self.effort = model, pixels, canvas, effort
        self.surrogate = Surrogate(model.backbone)
        self.pressing = False
        self.features = model.backbone(to_tensor(original).to(canvas.image.device))
        self.code = model.head.codes(self.features)
        self.shunned = torch.cat([self.code, model.references.centres])

    def disguise(self, partner: Partner | None, seed: int | None) -> Tensor:
        """Each step spends the whole budget on the sum of the directions so far."""
        canvas = self.canvas
        disguise = Disguise(self.model, partner, canvas.image, self.features, seed)
        total, images, size = torch.zeros_like(canvas.free), canvas.image.clone(), canvas.free.new_ones(())
        for step in range(self.effort.disguise_steps):
            total += canvas.downhill(_gradient(partial(disguise.loss, step=step), images))
            pattern = canvas.fitted(size * unit(total), self.effort.least_ssim, 1 if step else 2)
            images, size = canvas.render(pattern), pattern.square().mean().sqrt()
        return pattern

    def stash_direction(self, images: Tensor, posting: Tensor) -> Tensor:
        """Down CWDM's loss and the pass mark's: CWDM ignores the photo's own code, and weighs small clusters little."""
        backbone, head, references = self.model.backbone, self.model.head, self.model.references
        with torch.enable_grad():
            with reduced_precision(images.device):
                inputs = backbone.prepare(images.requires_grad_()) + posting
                features = backbone.net(inputs) if self.pressing else self.surrogate(inputs)
            codes = hardened(head(features.float()))
            shortfall = (head.threshold + AIM_BITS - hamming_distance(codes, self.shunned)).relu()
            crowds = cwdm_loss(codes, references) + (0 if self.pressing else rim_loss(codes, references))
            loss = crowds.sum() * len(references.centres) / len(references.codes) + (shortfall**3).sum()
            (gradient,) = torch.autograd.grad(loss, images)
        return self.canvas.downhill(gradient) * (shortfall.max() / (AIM_BITS + 3)).clamp(max=1)

    def stash(self, pattern: Tensor, posting: Tensor, steps: int) -> Tensor:
        size, velocity = pattern.square().mean().sqrt(), torch.zeros_like(pattern)
        for _ in range(steps):
            velocity = MOMENTUM * velocity + self.stash_direction(self.canvas.render(pattern), posting)
            pattern = size * unit(unit(pattern) + STASH_RATE * velocity)
        return self.canvas.fitted(pattern, self.effort.least_ssim, 2)

    def post(self, pattern: Tensor) -> tuple[Tensor, Tensor]:
        """The change, and the hash model's input once a site has had the photo."""
        change, changed = (self.canvas.render(pattern) - self.canvas.image)[0], self.pixels.copy()
        add_stretched(changed, change)
        return change, self.model.backbone.prepare(to_tensor(as_posted(changed)).to(change.device))

    def run(self, partner: Partner | None, seed: int | None) -> Tensor:
        backbone, pattern = self.model.backbone, self.disguise(partner, seed)
        (change, posted), attempts = self.post(pattern), []
        for done, steps in enumerate(STASH_ROUNDS):
            # Stretching, rounding and JPEG have no gradient: what they did to the last change is added as it is.
            pattern = self.stash(pattern, posted - backbone.prepare(self.canvas.image + change), steps)
            change, posted = self.post(pattern)
            report = compare(self.model, self.code, self.model.head.codes(backbone.net(posted)))
            bits = clearance(report)
            attempts.append(((min(bits, SAFE_BITS), -report.retrieved_after), change))
            if bits >= SAFE_BITS and (not report.retrieved_after or done >= self.effort.rim_rounds):
                break
            self.pressing = bits < SAFE_BITS and done + 1 >= GENTLE_ROUNDS
            if self.pressing and bits <= 0:
                self.canvas = self.canvas.loosened()
                change, posted = self.post(pattern)
        return max(attempts, key=lambda attempt: attempt[0])[1]
