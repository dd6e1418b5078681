"""The search for a change that hides one photo: first a disguise that other networks fall for too, then CWDM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from photoveil.media.image import as_posted
from photoveil.optimize.descent import unit
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Strength
from photoveil.protections.hiding.canvas import FAINT, UNSEEN, Canvas, Limits
from photoveil.protections.hiding.codes import clearance, compare
from photoveil.protections.hiding.cwdm import cwdm_loss, hamming_distance, hardened, rim_loss
from photoveil.protections.hiding.disguise import Disguise
from photoveil.protections.hiding.surrogate import surrogate_of
from photoveil.runtime.device import reduced_precision
from photoveil_models.hash_models import DEIT, DINOV2, IN_LOSS, PARTNER, HashModel, Partner


@dataclass(frozen=True)
class Effort:
    least_ssim: float
    """At the models' scale, where it is lower than at the photo's."""
    limits: Limits
    turns: tuple[str, ...]
    """The backbone of each step of the disguise."""
    rounds: tuple[int, ...]
    """Steps of the stash between one look at the posted photo and the next."""


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(0.985, Limits(0.5, 8, UNSEEN), (PARTNER, IN_LOSS), (3, 3, 4, 4)),
    "balanced": Effort(0.965, Limits(0.8, 14, UNSEEN), (PARTNER, IN_LOSS) * 2, (3, 3, 4, 4)),
    "strong": Effort(
        0.951,
        Limits(0.9, 24, FAINT),
        (PARTNER, DINOV2, DEIT, IN_LOSS, DINOV2) * 10,
        (2, 2, 3, 4, 6, 6),
    ),
}
FADING = 0.9
"""Of the disguise's earlier directions, at each step."""
STASH_RATE = 0.45
"""The longest step, as a share of the change. Steps shorten near the aim, which leaves the disguise in place."""
MOMENTUM = 0.5
GENTLE_ROUNDS = 1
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
        self, model: HashModel, quick: Partner, pixels: np.ndarray, original: np.ndarray, canvas: Canvas, effort: Effort
    ) -> None:
        """`quick` is the model's backbone again, and gives the gradients."""
        self.model, self.pixels, self.canvas, self.effort = model, pixels, canvas, effort
        self.surrogate = surrogate_of(quick.backbone)
        self.pressing = False
        self.features = model.backbone(to_tensor(original).to(canvas.image.device))
        self.code = model.head.codes(self.features)
        self.shunned = torch.cat([self.code, model.references.centres])

    def disguise(self, turns: Sequence[Partner], seed: int | None, progress: Callable[[float], None]) -> Tensor:
        """Each step spends the whole budget on the sum of the directions so far."""
        canvas = self.canvas
        disguise = Disguise(self.model, turns, canvas.image, self.features, seed)
        total, images, size = torch.zeros_like(canvas.free), canvas.image.clone(), canvas.free.new_ones(())
        for step in range(len(turns)):
            progress(step / (len(turns) + 2))
            total = FADING * total + canvas.downhill(_gradient(partial(disguise.loss, step=step), images))
            pattern = canvas.fitted(size * unit(total), self.effort.least_ssim, 1 if step else 2)
            images, size = canvas.render(pattern), pattern.square().mean().sqrt()
        return pattern

    def stash_direction(self, images: Tensor, posting: Tensor) -> Tensor:
        """Down CWDM's loss and the pass mark's: CWDM ignores the photo's own code, and weighs small clusters little."""
        backbone, head, references = self.model.backbone, self.model.head, self.model.references
        with torch.enable_grad():
            with reduced_precision(images.device):
                inputs = backbone.prepare(images.requires_grad_()) + posting
                features = (
                    backbone.net(inputs) if self.pressing else self.surrogate.features(self.surrogate.middle(inputs))
                )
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

    def run(self, turns: Sequence[Partner], seed: int | None, progress: Callable[[float], None]) -> Tensor:
        backbone, pattern = self.model.backbone, self.disguise(turns, seed, progress)
        (change, posted), attempts = self.post(pattern), []
        for done, steps in enumerate(self.effort.rounds):
            progress((len(turns) + 2 * done / len(self.effort.rounds)) / (len(turns) + 2))
            # Stretching, rounding and JPEG have no gradient: what they did to the last change is added as it is.
            pattern = self.stash(pattern, posted - backbone.prepare(self.canvas.image + change), steps)
            change, posted = self.post(pattern)
            report = compare(self.model, self.code, self.model.head.codes(backbone.net(posted)))
            bits = clearance(report) if report.verdict == "hidden" else min(clearance(report), 0)
            # Of those that fail, the faintest: looser bounds show, and have bought nothing.
            rank = (min(bits, SAFE_BITS), -report.retrieved_after) if bits > 0 else (-self.canvas.looseness, bits)
            attempts.append((rank, change))
            if bits >= SAFE_BITS:
                break
            self.pressing = bits < SAFE_BITS and done + 1 >= GENTLE_ROUNDS
            if self.pressing and bits <= 0 and done + 1 < len(self.effort.rounds):
                self.canvas = self.canvas.loosened()
        return max(attempts, key=lambda attempt: attempt[0])[1]
