"""How much a change shows. Images are N x C x H x W, in 0..255."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_WINDOW = 7
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def to_tensor(pixels: np.ndarray) -> Tensor:
    """(N x) H x W x 3 bytes -> N x 3 x H x W floats, channels last in memory."""
    return torch.tensor(pixels, dtype=torch.float32).reshape(-1, *pixels.shape[-3:]).permute(0, 3, 1, 2)


def _window_sums(images: Tensor) -> Tensor:
    """Of each 7 x 7 window. Four shifted additions an axis are several times quicker than a convolution."""
    for axis in (-2, -1):
        size = images.shape[axis] - _WINDOW + 1
        pairs = images.narrow(axis, 0, size + 5) + images.narrow(axis, 1, size + 5)
        sums = pairs.narrow(axis, 0, size) + pairs.narrow(axis, 2, size)
        images = sums.add_(pairs.narrow(axis, 4, size)).add_(images.narrow(axis, 6, size))
    return images


def _window_means(images: Tensor) -> Tensor:
    return _window_sums(images).mul_(1 / _WINDOW**2)


class Reference:
    """Images that many others are compared with, so their own statistics are taken once."""

    def __init__(self, images: Tensor) -> None:
        self.images = images.detach().contiguous()
        self.mean = _window_means(self.images)
        square = self.mean * self.mean
        self.brightness = 2 * square + _C1
        # Sample variances, as scikit-image takes them.
        self.spread = 2 * (_window_means(self.images * self.images) - square) + _C2 * (1 - 1 / _WINDOW**2)

    def ssim_map(self, images: Tensor) -> Tensor:
        """N x 1 x (H - 6) x (W - 6): the SSIM of each window, with a gradient."""
        return _Ssim.apply(images, self)


class _Ssim(torch.autograd.Function):
    """In terms of the change d to the reference x. Autograd's own gradient of this takes twice as long."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, reference: Reference) -> Tensor:
        change = images.contiguous() - reference.images
        shift = _window_means(change)
        variance = _window_means(change * change).addcmul_(shift, shift, value=-1)
        covariance = _window_means(change * reference.images).addcmul_(shift, reference.mean, value=-1)
        brightness = reference.brightness.addcmul(shift, shift.add(reference.mean, alpha=2))
        spread = covariance.mul_(2).add_(variance).add_(reference.spread)
        luminance, structure = 1 - shift * shift / brightness, 1 - variance / spread
        ctx.reference = reference
        ctx.save_for_backward(change, shift, brightness, spread, luminance, structure)
        return (luminance * structure).mean(1, keepdim=True)

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, None]:
        change, shift, brightness, spread, luminance, structure = ctx.saved_tensors
        mean, share = ctx.reference.mean, luminance / spread
        # Half of each window's derivative by its mean of d x, by its mean of d d (whole), and by its mean of d.
        by_product, by_square = share * (1 - structure), share.mul_(structure).neg_()
        by_shift = (mean * (1 - luminance)).addcmul_(shift, luminance, value=-1).mul_(structure).div_(brightness)
        by_shift.addcmul_(by_square, shift, value=-1).addcmul_(by_product, mean, value=-1)
        weights = weights * (2 / _WINDOW**2 / shift.shape[1])
        constant, square, product = (
            _window_sums(F.pad(part.mul_(weights), [_WINDOW - 1] * 4)) for part in (by_shift, by_square, by_product)
        )
        return constant.addcmul_(square, change).addcmul_(product, ctx.reference.images), None


def ssim(images: Tensor, originals: Tensor) -> Tensor:
    """For each pair, what scikit-image's `structural_similarity` gives. The gradient is that of `images` alone."""
    return Reference(originals).ssim_map(images).mean((1, 2, 3))


def blur_matrix(size: int, sigma: Tensor) -> Tensor:
    """For each sigma, in pixels, the size x size matrix that blurs one axis."""
    places = torch.arange(size, device=sigma.device)
    distances = (places[:, None] - places) / sigma.clamp(min=0.05)[..., None, None]
    # Far tails are cut to zero: left as denormal numbers, they would slow a CPU's arithmetic many times over.
    weights = (-0.5 * distances.clamp(-5, 5) ** 2).exp() * (distances.abs() < 4)
    return weights / weights.sum(-1, keepdim=True)


@lru_cache(maxsize=16)
def _blur_axis(size: int, sigma: float, device: torch.device) -> Tensor:
    return blur_matrix(size, torch.tensor(sigma, device=device))


def blur(images: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, for images at the models' scale."""
    rows, columns = (_blur_axis(size, sigma, images.device) for size in images.shape[-2:])
    return rows @ images @ columns.T


def local_contrast(images: Tensor, sigma: float = 1.5) -> Tensor:
    """N x 1 x H x W: the deviation of brightness around each pixel. Texture hides a change of about that size."""
    grey = images.mean(1, keepdim=True)
    return (blur(grey * grey, sigma) - blur(grey, sigma) ** 2).clamp(min=0).sqrt()
