"""Orthogonalised momentum (Muon; Jordan et al. 2024), which needs far fewer samples than Adam on small nets.

torch.optim.Muon takes only matrices and works in bfloat16, which many CPUs emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Muon:
    """Muon for the dense layers and AdamW for the rest, under one learning rate."""

    def __init__(self, parameters: Iterable[nn.Parameter], half: bool = False) -> None:
        self._precision = torch.bfloat16 if half else torch.float32
        parameters = list(parameters)
        self._dense = [p for p in parameters if p.ndim > 1 and min(p.shape[:2]) > 1]
        self._momenta = [torch.zeros_like(p) for p in self._dense]
        rest = [p for p in parameters if p.ndim == 1 or min(p.shape[:2]) == 1]
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.01)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients and clear them. Momentum refills in twenty steps, so checkpoints leave it out."""
        for weight, momentum in zip(self._dense, self._momenta, strict=True):
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 0.08)
                update = _orthogonalised(weight.grad.lerp(momentum, 0.92).flatten(1).to(self._precision))
                scale = max(1, update.shape[0] / update.shape[1]) ** 0.5
                weight.mul_(1 - 0.03 * rate).sub_(update.reshape(weight.shape), alpha=rate * scale)
                weight.grad = None
        self._adam.param_groups[0]["lr"] = rate * 0.4
        self._adam.step()
        self._adam.zero_grad()
