"""Optimises the change that hides one photo: first a disguise that misleads other networks too, then CWDM's stash."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from photoveil.media.image import as_posted
from photoveil.optimize.descent import unit
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import to_tensor
from photoveil.progress import Tick
from photoveil.protections.hiding.canvas import Canvas
from photoveil.protections.hiding.codes import clearance, compare, hamming_distance
from photoveil.protections.hiding.cwdm import cwdm_loss, hardened, rim_loss
from photoveil.protections.hiding.disguise import Disguise
from photoveil.protections.hiding.loss_nets import LossNet, LossNets
from photoveil.protections.hiding.parameters import Parameters
from photoveil.protections.hiding.room import Room
from photoveil.protections.hiding.surrogate import surrogate_of
from photoveil.runtime.device import reduced_precision
from photoveil_models.hash_models import resized

DISGUISE_MOMENTUM, STASH_MOMENTUM = 0.9, 0.5
STASH_RATE = 0.45
"""The longest step, as a share of the change. Steps shorten near the aim, which leaves the disguise in place."""
FULL_STEP_BITS = 12
"""A step has its full length while the code is at least this far short of the aim."""
SAFE_BITS = 3
"""The clearance that ends the work: the file's own encoding may still cost a bit or two."""
AIM_BITS = 9
"""The clearance that the loss asks for."""
STASH_IN_STEPS = 2
"""In the progress that is shown, the stash counts as this many steps of the disguise."""


def _gradient(loss: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    with torch.enable_grad():
        with reduced_precision(images.device):
            total = loss(images.requires_grad_()).sum()
        return torch.autograd.grad(total, images)[0]


class Optimiser:
    def __init__(
        self, nets: LossNets, pixels: np.ndarray, original: np.ndarray, room: Room, parameters: Parameters
    ) -> None:
        self.nets, self.pixels, self.parameters = nets, pixels, parameters
        self.canvas, self.surrogate = Canvas.of(room, nets.device), surrogate_of(nets.own.backbone)
        features = nets.model.features(original)
        self.code, self.features = nets.model.head.codes(features), torch.tensor(features).to(nets.device)
        self.avoided_codes = torch.cat([nets.head.codes(self.features), nets.references.centres])

    def disguise(self, turns: Sequence[LossNet], seed: int | None, progress: Tick) -> Tensor:
        """Each step spends the whole budget on the sum of the directions so far."""
        canvas = self.canvas
        disguise = Disguise(self.nets, turns, canvas.image, self.features, seed)
        total, images, size = torch.zeros_like(canvas.bound), canvas.image.clone(), canvas.bound.new_ones(())
        for step in range(len(turns)):
            progress(step / (len(turns) + STASH_IN_STEPS))
            total = DISGUISE_MOMENTUM * total + canvas.downhill(_gradient(partial(disguise.loss, step=step), images))
            pattern = canvas.fitted(size * unit(total), self.parameters.least_ssim, 1 if step else 2)
            images, size = canvas.render(pattern), pattern.square().mean().sqrt()
        return pattern

    def stash_direction(self, images: Tensor, site_effect: Tensor, *, exact: bool) -> Tensor:
        """Down CWDM's loss, plus the shortfall from `AIM_BITS`.

        CWDM alone ignores the photo's own code, and weighs small clusters little. A hard photo needs the `exact`
        gradient of the hash model, which carries over less to others than the surrogate's.
        """
        head, references, surrogate = self.nets.head, self.nets.references, self.surrogate
        net = self.nets.exact.net if exact else lambda inputs: surrogate.features(surrogate.middle(inputs))
        with torch.enable_grad():
            with reduced_precision(images.device):
                features = net(self.nets.own.backbone.prepare(images.requires_grad_()) + site_effect)
            codes = hardened(head(features.float()))
            shortfall = (head.threshold + AIM_BITS - hamming_distance(codes, self.avoided_codes)).relu()
            clusters = cwdm_loss(codes, references) + (0 if exact else rim_loss(codes, references))
            loss = clusters.sum() * len(references.centres) / len(references.codes) + (shortfall**3).sum()
            (gradient,) = torch.autograd.grad(loss, images)
        return self.canvas.downhill(gradient) * (shortfall.max() / FULL_STEP_BITS).clamp(max=1)

    def stash(self, pattern: Tensor, site_effect: Tensor, steps: int, *, exact: bool) -> Tensor:
        size, velocity = pattern.square().mean().sqrt(), torch.zeros_like(pattern)
        for _ in range(steps):
            direction = self.stash_direction(self.canvas.render(pattern), site_effect, exact=exact)
            velocity = STASH_MOMENTUM * velocity + direction
            pattern = size * unit(unit(pattern) + STASH_RATE * velocity)
        return self.canvas.fitted(pattern, self.parameters.least_ssim, 2)

    def post(self, pattern: Tensor) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """The change, the photo at the hash model's size once a site has had it, and what that did to the input.

        Stretching, rounding and JPEG have no gradient, so the next steps add their effect as a constant.
        """
        images, changed, backbone = self.canvas.render(pattern), self.pixels.copy(), self.nets.own.backbone
        change = (images - self.canvas.image)[0].cpu().numpy()
        add_stretched(changed, torch.from_numpy(change))
        posted = resized(as_posted(changed), backbone.side, backbone.side)
        return change, posted, backbone.prepare(to_tensor(posted).to(images.device)) - backbone.prepare(images)

    @torch.no_grad()
    def run(self, turns: Sequence[LossNet], seed: int | None, progress: Tick) -> np.ndarray:
        """The best change. Rounds after the first follow the exact gradient, within looser bounds if they must."""
        model, rounds, pattern = self.nets.model, self.parameters.stash_rounds, self.disguise(turns, seed, progress)
        (_, _, site_effect), attempts = self.post(pattern), []
        for done, steps in enumerate(rounds):
            progress((len(turns) + STASH_IN_STEPS * done / len(rounds)) / (len(turns) + STASH_IN_STEPS))
            pattern = self.stash(pattern, site_effect, steps, exact=done > 0)
            change, posted, site_effect = self.post(pattern)
            report = compare(model, self.code, model.code(posted))
            bits = clearance(report) if report.verdict == "hidden" else min(clearance(report), 0)
            # Among failures the one with the tightest bounds is best, as looser ones show more and gained nothing.
            rank = (min(bits, SAFE_BITS), -report.retrieved_after) if bits > 0 else (-self.canvas.looseness, bits)
            attempts.append((rank, change))
            if bits >= SAFE_BITS:
                break
            if bits <= 0:
                self.canvas = self.canvas.loosened()
        return max(attempts, key=lambda attempt: attempt[0])[1]
