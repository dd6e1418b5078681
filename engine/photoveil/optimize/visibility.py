"""How much a change shows. Images are N x C x H x W, in 0..255."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_WINDOW = 7
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def to_tensor(pixels: np.ndarray) -> Tensor:
    """(N x) H x W x 3 bytes -> N x 3 x H x W floats, channels last in memory."""
    return torch.tensor(pixels, dtype=torch.float32).reshape(-1, *pixels.shape[-3:]).permute(0, 3, 1, 2)


def _window_means(images: Tensor) -> Tensor:
    channels = images.shape[1]
    window = images.new_full((channels, 1, _WINDOW, _WINDOW), 1 / _WINDOW**2)
    return F.conv2d(images.contiguous(memory_format=torch.channels_last), window, groups=channels)


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """For each pair, the value that scikit-image's `structural_similarity` gives, with a gradient."""
    total, difference = first + second, first - second
    means = _window_means(torch.cat([total, difference, total * total, difference * difference], 1))
    total, difference, total_square, difference_square = means.chunk(4, 1)
    total, difference = total * total, difference * difference
    c2 = 2 * _C2 * (1 - 1 / _WINDOW**2)  # sample variances, as scikit-image takes them
    spread, disagreement = total_square - total + c2, difference_square - difference
    luminance = 1 - 2 * difference / (total + difference + 2 * _C1)
    return (luminance * (spread - disagreement) / (spread + disagreement)).mean((1, 2, 3))


def psnr(first: Tensor, second: Tensor) -> float | None:
    """In decibels, or None for equal images."""
    error = F.mse_loss(first, second).item()
    return 10 * math.log10(255**2 / error) if error else None


def blur_matrix(size: int, sigma: Tensor) -> Tensor:
    """For each sigma, in pixels, the size x size matrix that blurs one axis."""
    places = torch.arange(size, device=sigma.device)
    distances = (places[:, None] - places) / sigma.clamp(min=0.05)[..., None, None]
    # Far tails are cut to zero: left as denormal numbers, they would slow a CPU's arithmetic many times over.
    weights = (-0.5 * distances.clamp(-5, 5) ** 2).exp() * (distances.abs() < 4)
    return weights / weights.sum(-1, keepdim=True)


def blur(images: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, for images at the models' scale."""
    rows, columns = (blur_matrix(size, images.new_tensor(sigma)) for size in images.shape[-2:])
    return rows @ images @ columns.T


def local_contrast(images: Tensor, sigma: float = 1.5) -> Tensor:
    """N x 1 x H x W: the deviation of brightness around each pixel. Texture hides a change of about that size."""
    grey = images.mean(1, keepdim=True)
    return (blur(grey * grey, sigma) - blur(grey, sigma) ** 2).clamp(min=0).sqrt()
