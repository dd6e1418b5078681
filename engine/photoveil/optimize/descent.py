"""The one bounded optimiser: the lowest loss that a given loss of SSIM can buy."""

from collections.abc import Callable

import torch
from torch import Tensor

from photoveil.optimize.visibility import ssim

Render = Callable[[Tensor], Tensor]
"""Parameters (N x ...) -> the changed images. Zero is no change, and each pixel's bound is built in."""


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(tuple(range(1, first.ndim)), keepdim=True)


def unit(tensor: Tensor) -> Tensor:
    """Each row, scaled to a mean square of one."""
    return tensor * (tensor[0].numel() / (_dot(tensor, tensor) + 1e-30)).sqrt()


def _rescaled(parameters: Tensor, damage: Tensor, budget: float, most: float) -> Tensor:
    # The loss of SSIM grows about as the square of a change.
    factor = (budget / damage.clamp(min=1e-6)).sqrt().clamp(max=most)
    return parameters * factor.view(-1, *[1] * (parameters.ndim - 1))


@torch.no_grad()
def fit_budget(
    parameters: Tensor, render: Render, originals: Tensor, least_ssim: float, rounds: int = 3, window=lambda x: x
) -> Tensor:
    """Scale each change until its image has that SSIM."""
    for _ in range(rounds):
        parameters = _rescaled(parameters, 1 - ssim(window(render(parameters)), window(originals)), 1 - least_ssim, 2)
    return parameters


def descend(
    start: Tensor,
    render: Render,
    loss: Callable[[Tensor, int], Tensor],
    originals: Tensor,
    *,
    least_ssim: float,
    steps: int,
    rate: float = 0.5,
    momentum: float = 0.5,
    window: Callable[[Tensor], Tensor] = lambda images: images,
) -> Tensor:
    """Minimise `loss(images, step)`, one value an image, along the surface where the SSIM is `least_ssim`.

    `start` is not zero. A step's length is `rate` times the change's own, and shrinks as the search goes on.
    Nothing in the loop waits for the device.
    """
    parameters = fit_budget(start, render, originals, least_ssim, rounds=1, window=window)
    velocity = torch.zeros_like(parameters)
    for step in range(steps):
        with torch.enable_grad():
            images = render(parameters.requires_grad_())
            damage = 1 - ssim(window(images), window(originals))
            (cost,) = torch.autograd.grad(damage.sum(), parameters, retain_graph=True)
            (gain,) = torch.autograd.grad(-loss(images, step).sum(), parameters)
        parameters, damage = parameters.detach(), damage.detach()
        # The Lagrange multiplier: what the budget earns at present, which a new direction has to beat.
        price = (_dot(gain, parameters) / (_dot(cost, parameters) + 1e-12)).clamp(min=0)
        velocity = momentum * velocity + unit(gain - price * cost)
        length = rate * (1 - 0.8 * step / steps) * (_dot(parameters, parameters) / parameters[0].numel()).sqrt()
        moved = parameters + length * unit(velocity)
        expected = (
            damage
            + _dot(cost, moved - parameters).flatten()
            + damage
            * (length.flatten() ** 2)
            * (parameters[0].numel() / (_dot(parameters, parameters).flatten() + 1e-30))
        )
        parameters = _rescaled(moved, expected.maximum(damage / 2), 1 - least_ssim, 1.5)
    return fit_budget(parameters, render, originals, least_ssim, window=window)
