"""Does a device compute what the CPU does? One that errs silently would call a bare face hidden."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.runtime.model_set import probe
from photoveil_models.nets.converted import layers_of

LEAST_LIKENESS = 0.995
"""Of embeddings in float32, which leaves room for the TF32 of NVIDIA's convolutions."""
LEAST_AGREEMENT = 0.8
"""Of gradients in the optimisers' precision, which only have to point the same way."""


def _passes(device: torch.device, precision: AbstractContextManager[object]) -> tuple[Tensor, Tensor]:
    """Embeddings and a gradient of two made-up faces, through the warp and the shrinking that the optimisers use."""
    net, chance = layers_of(probe(), device), torch.Generator().manual_seed(0)
    images = F.interpolate(255 * torch.rand(2, 3, 16, 16, generator=chance), 128, mode="bicubic")
    grid = F.affine_grid(0.9 * torch.eye(2, 3).repeat(2, 1, 1), list(images.shape), align_corners=False)
    with torch.enable_grad():
        images = images.to(device).requires_grad_()
        warped = F.grid_sample(images, grid.to(device), align_corners=False)
        faces = F.interpolate(warped, 112, mode="bilinear", antialias=True)
        with precision:
            rough = net(faces)
        direction = torch.randn(rough.shape, generator=chance).to(device)
        (gradient,) = torch.autograd.grad((rough * direction).sum(), images)
    return net(faces.detach()).cpu(), gradient.flatten(1).cpu()


def agrees_with_the_cpu(device: torch.device, precision: AbstractContextManager[object]) -> bool:
    pairs = zip(_passes(device, precision), _passes(torch.device("cpu"), nullcontext()), strict=True)
    likeness, agreement = (float(F.cosine_similarity(*pair).min()) for pair in pairs)
    return likeness > LEAST_LIKENESS and agreement > LEAST_AGREEMENT
