"""What a cloak may be: a smooth warp, shading that hides in texture, and a trace of tint."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.faces.align import SIDE, Face, crop
from photoveil.imaging import POSTED_LONGEST
from photoveil.optimize.device import reduced_precision
from photoveil.optimize.visibility import blur, blur_matrix, local_contrast, to_tensor
from photoveil_models.recognisers import Recogniser

CANVAS = 128
"""The aligned square with 8 px around it, which realignment brings into view."""

T = dict(
    shade_cells=64,
    warp_cells=20,
    tint_cells=12,
    shade_blur=1.0,
    warp_blur=4.0,
    floor=3.0,
    slope=0.5,
    cap=18.0,
    warp=2.0,
    warp_gain=1.0,
    tint=3.0,
    tint_gain=1.0,
    csig=1.5,
    jitter=0.015,
    wc=0.0,
    low=0.0,
    edge=14.0,
)
_TINTS = ((1.0, -0.51, 0.0), (0.0, -0.19, 1.0))  # towards red and towards blue, at the same brightness


def _spread(cells: int, sigma: Tensor) -> Tensor:
    """... x CANVAS x cells: spreads a coarse row over the canvas, blurred by `sigma` pixels."""
    stretch = F.interpolate(torch.eye(cells, device=sigma.device)[None], CANVAS, mode="linear")[0].T
    return blur_matrix(CANVAS, sigma) @ stretch


def _window(device: torch.device) -> Tensor:
    """One on the face, fading to nothing in the background."""
    places = torch.arange(CANVAS, device=device) + 0.5 - CANVAS / 2
    radius = (places[:, None].abs() ** 3 + (places.abs() * 1.1) ** 3) ** (1 / 3)
    return torch.sin(((CANVAS / 2 - 1 - radius) / T["edge"]).clamp(0, 1) * torch.pi / 2) ** 2


@dataclass(frozen=True)
class Canvases:
    """A batch of faces at the recognisers' scale."""

    pixels: Tensor  # N x 3 x CANVAS x CANVAS, 0..255
    softness: Tensor  # N: the blur, in canvas pixels, that a site's shrinking will add
    grey: bool = False

    @classmethod
    def cut(cls, pixels: np.ndarray, faces: Sequence[Face], device: torch.device, *, grey: bool) -> "Canvases":
        crops = np.stack([crop(pixels, face, CANVAS, SIDE / CANVAS) for face in faces])
        posted = torch.tensor([abs(face.step) for face in faces]) * min(1, POSTED_LONGEST / max(pixels.shape))
        softness = 0.55 * (posted**-2 - 1).clamp(min=0).sqrt()
        return cls(to_tensor(crops).to(device), softness.to(device), grey)

    def __getitem__(self, rows: Tensor | slice) -> "Canvases":
        return Canvases(self.pixels[rows], self.softness[rows], self.grey)

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def parts(self):
        return [(1, T["shade_cells"]), (2, T["warp_cells"]), (2, T["tint_cells"])]

    @property
    def size(self) -> int:
        return sum(planes * cells**2 for planes, cells in self.parts)

    @cached_property
    def _spreads(self) -> list[Tensor]:
        sigmas = (T["shade_blur"], T["warp_blur"], 5.0)
        return [
            _spread(cells, (self.softness**2 + sigma**2).sqrt()[:, None])
            for (_, cells), sigma in zip(self.parts, sigmas, strict=True)
        ]

    @cached_property
    def _bounds(self) -> tuple[Tensor, Tensor, Tensor]:
        window = _window(self.pixels.device)
        contrast = local_contrast(self.pixels, T["csig"])
        shade = (T["floor"] + T["slope"] * contrast).clamp(max=T["cap"])
        warp = T["warp"] / (1 + T["wc"] * blur(contrast, 4))
        return shade * window, warp * window, T["tint"] * window * (not self.grey)

    @cached_property
    def _fine(self) -> Tensor:
        # Sampling this bilinearly is as sharp as sampling the canvas bicubically, and much quicker.
        return F.interpolate(self.pixels, scale_factor=3, mode="bicubic").contiguous()

    @cached_property
    def _grid(self) -> Tensor:
        return F.affine_grid(self.pixels.new_tensor([[[1, 0, 0], [0, 1, 0]]]), [1, 1, CANVAS, CANVAS], False)

    def cloaks(self, parameters: Tensor) -> Tensor:
        """N x 5 x CANVAS x CANVAS: grey levels to add to R, G and B; and x and y of the warp, in canvas pixels."""
        parts = parameters.split([planes * cells**2 for planes, cells in self.parts], 1)
        shade, warp, tint = (
            bound * torch.tanh(gain * spread @ part.view(-1, planes, cells, cells) @ spread.mT)
            for part, (planes, cells), spread, bound, gain in zip(
                parts, self.parts, self._spreads, self._bounds, (1, T["warp_gain"], T["tint_gain"]), strict=True
            )
        )
        return torch.cat([shade + torch.einsum("nthw,tc->nchw", tint, tint.new_tensor(_TINTS)), warp], 1)

    def wearing(self, parameters: Tensor) -> Tensor:
        cloaks = self.cloaks(parameters)
        grid = self._grid + cloaks[:, 3:].permute(0, 2, 3, 1) * (2 / CANVAS)
        return (F.grid_sample(self._fine, grid, align_corners=False) + cloaks[:, :3]).clamp(0, 255)

    @cached_property
    def _soften(self) -> Tensor:
        return blur_matrix(CANVAS, self.softness[:, None])

    def seen_by(self, recogniser: Recogniser, images: Tensor, jitter: torch.Generator | None = None) -> Tensor:
        """Embeddings of these faces after a site's shrinking and, with `jitter`, a scraper's own alignment."""
        pose = torch.eye(2, 3).repeat(len(images), 1, 1) * SIDE / (CANVAS * recogniser.zoom)
        if jitter is not None:
            pose += torch.randn(pose.shape, generator=jitter) * T["jitter"]
        shape = [len(images), 3, recogniser.size, recogniser.size]
        grid = F.affine_grid(pose.to(images.device, non_blocking=True), shape, align_corners=False)
        views = F.grid_sample(self._soften @ images @ self._soften.mT, grid, "bilinear", "reflection", False)
        with reduced_precision(images.device):
            return recogniser.embed(views)


def inner(images: Tensor) -> Tensor:
    margin = (CANVAS - SIDE) // 2
    return images[..., margin:-margin, margin:-margin]
