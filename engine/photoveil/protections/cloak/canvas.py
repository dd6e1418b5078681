"""What a cloak may be: a small smooth warp, and shading that hides in texture. Neither adds colour."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import CANVAS, SIDE, TEMPLATE, Face, crop
from photoveil.media.image import POSTED_LONGEST
from photoveil.optimize.budget import Damage, at_worst
from photoveil.optimize.stretch import enlarged
from photoveil.optimize.visibility import blur, blur_matrix, local_contrast, to_tensor
from photoveil.render.edits import Warp
from photoveil.runtime.device import reduced_precision
from photoveil.runtime.replay import PrecomputedGradient, Replayed
from photoveil_models.nets.converted import layers_of
from photoveil_models.nets.instant import SHAPE
from photoveil_models.recognisers import Recogniser

# Lengths here are in the canvas's pixels.
# Shading alone scars smooth skin, and a free warp bends mouths. These values were set by eye, on large faces.
_SHADE_ON_SKIN, _SHADE_PER_CONTRAST, _MOST_SHADE = 2.6, 0.9, 22.0  # grey levels
_MOST_WARP = 1.0
_BLURS = (1.0, 1.5, 1.5)
_GAINS = (0.6, 0.7, 0.7)
_LOPSIDED = (1.0, 0.6, 0.6)  # how freely the left and right of each plane may differ
_MIRRORED = (1.0, -1.0, 1.0)
_FADE = 22
_BORDER = 16  # over which a cloak gives way to that of the face beside it
_FEATURES = 28  # from the nose to beyond an eye
_LARGE = 2  # the scale from which single strokes of shading show
_JITTER = 0.02
_SHARPER = 0.25  # By so many pixels of blur a cloak may be sharper than its face. Sharper marks show.
_LEEWAY = 6.5  # A patch may lose this many times the SSIM that the whole face may.
_SPARED = (0.4, 0.3, 0.4), (0.0, 0.3, 0.5)  # of each plane's bound: on the eyes, and at the corners of the mouth


def _window(device: torch.device) -> Tensor:
    """One on the face, fading to nothing in the background."""
    places = (torch.arange(CANVAS, device=device) + 0.5 - CANVAS / 2).abs()
    radius = (places[:, None] ** 3 + (places * 1.1) ** 3) ** (1 / 3)
    return torch.sin(((CANVAS / 2 - 1 - radius) / _FADE).clamp(0, 1) * torch.pi / 2) ** 2


def _own_share(places: np.ndarray, face: Face, everyone: Sequence[Face]) -> np.ndarray:
    """Of those places in the photo: 1 where no other face is nearer, for its size. So no skin wears two cloaks."""

    def distances(to: Face) -> np.ndarray:
        return abs((places - to.centre) / to.step)

    near = [
        each for each in everyone if 0 < abs(each.centre - face.centre) < CANVAS * (abs(each.step) + abs(face.step))
    ]
    nearest = np.min([np.full(places.shape, np.inf), *map(distances, near)], 0)
    return (0.5 + (nearest - distances(face)) / _BORDER).clip(0, 1)


def around(points: np.ndarray, width: float, height: float, device: torch.device) -> Tensor:
    """One near those points of the template, fading to nothing at about that distance across and down."""
    places = torch.arange(CANVAS, device=device) - (CANVAS - SIDE) / 2
    distances = [((places - p.real) / width) ** 2 + ((places[:, None] - p.imag) / height) ** 2 for p in points]
    return (-(torch.stack(distances).amin(0) ** 2)).clamp(min=-20).exp()


@cache
def _spared(device: torch.device) -> tuple[Tensor, Tensor]:
    """People read age and mood from the eyes and the corners of the mouth."""
    return around(TEMPLATE[:2], 11, 5.5, device), around(TEMPLATE[3:], 8, 7, device)


@cache
def _centres(size: int, device: torch.device) -> Tensor:
    """3 x size * size: each pixel's x and y, from -1 to 1, and a one."""
    places = (2 * torch.arange(size) + 1) / size - 1
    return torch.stack([places.repeat(size), places.repeat_interleave(size), torch.ones(size * size)]).to(device)


def _square(canvas: Tensor) -> Tensor:
    """The aligned square without its margin."""
    margin = (CANVAS - SIDE) // 2
    return canvas[..., margin:-margin, margin:-margin]


def _unlimited(pixels: Tensor) -> Tensor:
    return pixels.new_ones(len(pixels), 2, *pixels.shape[1:])


def _grids(poses: Tensor, size: int) -> Tensor:
    """`affine_grid`, without making the pixels' places anew each time."""
    return (poses @ _centres(size, poses.device)).mT.unflatten(1, (size, size))


def _layers(recogniser: Recogniser, views: Tensor) -> Tensor:
    net = layers_of(recogniser, views.device)
    with reduced_precision(views.device):
        return net(views)


def raw_by(recogniser: Recogniser, views: Tensor) -> Tensor:
    """Embeddings, not normalised. They have a gradient if the views have one."""
    if views.is_cpu and not (views.requires_grad and torch.is_grad_enabled()):
        return torch.from_numpy(recogniser.raw(views.detach().numpy()))
    return _layers(recogniser, views)


def has_gradient_graph(recogniser: Recogniser, views: Tensor) -> bool:
    return views.is_cpu and recogniser.card.gradient_file is not None


@lru_cache(maxsize=8)
def _replayed(recogniser: Recogniser) -> Callable[[Tensor, Tensor], Tensor]:
    return Replayed(lambda views, directions: (_layers(recogniser, views) * directions).sum(1))


def projection_by(recogniser: Recogniser, views: Tensor, directions: Tensor) -> Tensor:
    """How far each view's embedding reaches along its row of `directions`, with a gradient, the quickest way."""
    if has_gradient_graph(recogniser, views):
        both = recogniser.projection(views.detach().numpy(), directions.numpy())
        return PrecomputedGradient.apply(views, *map(torch.from_numpy, both))
    return _replayed(recogniser)(views, directions)


def warp_of(face: Face, cloak: Tensor) -> Warp:
    """From one of `Canvases.cloaks`."""
    planes = cloak.cpu().numpy()
    return Warp(face, shift=planes[1:], added=planes[:1])


@dataclass(frozen=True)
class Canvases:
    """A batch of faces at the recognisers' scale."""

    pixels: Tensor  # N x 3 x CANVAS x CANVAS, 0..255
    softness: Tensor  # N: the blur that stands for a site's shrinking, which a small face's cloak has to outlast
    inside: Tensor  # N x 1 x CANVAS x CANVAS: 0 where no cloak may go, off the photo or on another face
    scale: Tensor  # N: the photo's pixels to one of the canvas
    allowed: Tensor  # N x 2 x 3 x CANVAS x CANVAS: the share of each plane's bound that it may take, down and up

    @classmethod
    def whole(cls, pixels: Tensor) -> "Canvases":
        """Of faces that are already aligned, at full sharpness."""
        ones = pixels.new_ones(len(pixels))
        return cls(pixels, 0 * ones, torch.ones_like(pixels[:, :1]), ones, _unlimited(pixels))

    @classmethod
    def cut(
        cls, pixels: np.ndarray, faces: Sequence[Face], device: torch.device, everyone: Sequence[Face] = ()
    ) -> "Canvases":
        crops = np.stack([crop(pixels, face, CANVAS, SIDE / CANVAS) for face in faces])
        scale = torch.tensor([abs(face.step) for face in faces])
        posted = scale * min(1, POSTED_LONGEST / max(pixels.shape))
        softness = 0.55 * (posted**-2 - 1).clamp(min=0).sqrt()
        offsets = np.arange(CANVAS) + 0.5 - CANVAS / 2
        places = np.stack([face.centre + face.step * (offsets + 1j * offsets[:, None]) for face in faces])[:, None]
        inside = (places.real > 0) & (places.real < pixels.shape[1]) & (places.imag > 0) & (places.imag < len(pixels))
        shares = inside * np.stack([_own_share(*each, everyone) for each in zip(places, faces, strict=True)])
        parts = [part.to(device) for part in (to_tensor(crops), softness, torch.from_numpy(shares).float(), scale)]
        return cls(parts[0], parts[1], parts[2], parts[3], _unlimited(parts[0]))

    @classmethod
    def joined(cls, parts: Sequence["Canvases"]) -> "Canvases":
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Tensor) -> "Canvases":
        return Canvases(*(getattr(self, field.name)[rows] for field in fields(self)))

    def as_soft_as(self, blur: Tensor) -> "Canvases":
        """For faces that are so many pixels out of focus."""
        return replace(self, softness=self.softness.maximum(blur - _SHARPER))

    def __len__(self) -> int:
        return len(self.pixels)

    @cached_property
    def _spread(self) -> Tensor:
        """N x 3 x CANVAS x cells: stretches and blurs one axis of each plane of parameters."""
        stretch = F.interpolate(torch.eye(SHAPE[1], device=self.pixels.device)[None], CANVAS, mode="linear")[0].T
        sigmas = self.softness.new_tensor(_BLURS)
        return blur_matrix(CANVAS, (self.softness[:, None] ** 2 + sigmas**2).sqrt()) @ stretch

    @cached_property
    def _mix(self) -> tuple[Tensor, Tensor]:
        """The weights of each plane and of its mirror image."""
        gains, lopsided, signs = self.softness.new_tensor([_GAINS, _LOPSIDED, _MIRRORED])[..., None, None]
        return gains * (1 + lopsided) / 2, gains * signs * (1 - lopsided) / 2

    def _contrast(self) -> Tensor:
        """Shading beside a large face's outline shows as ripples. There, only texture all around counts."""
        contrast = local_contrast(self.pixels)
        unevenness = 1.5 * local_contrast(self.pixels - blur(self.pixels, 1.0), 1.0)  # A smooth slope is no texture.
        texture = 3.5 * blur(-F.max_pool2d(-local_contrast(self.pixels, 1.0).minimum(unevenness), 7, 1, 3), 1.0)
        across = (torch.arange(CANVAS, device=contrast.device) + 0.5 - CANVAS / 2).abs()
        outline = ((across - _FEATURES) / 5).clamp(0, 1) * (self.scale > _LARGE)[:, None, None, None]
        return contrast.lerp(contrast.minimum(texture), outline)

    @cached_property
    def _bounds(self) -> Tensor:
        shade = (_SHADE_ON_SKIN + _SHADE_PER_CONTRAST * self._contrast()).clamp(max=_MOST_SHADE)
        warp = torch.full_like(shade, _MOST_WARP)
        eyes, mouth = shade.new_tensor(_SPARED)[..., None, None] * torch.stack(_spared(shade.device))[:, None]
        both_ways = torch.cat([shade, warp, warp], 1) * (1 - eyes - mouth) * _window(shade.device) * self.inside
        return both_ways[:, None] * self.allowed

    @cached_property
    def damage(self) -> Damage:
        """The aligned square's loss of SSIM, or more if one patch has too much of it. An eye may have half as much."""
        eyes, _ = _spared(self.pixels.device)
        return at_worst(_square(self.pixels), _square(_LEEWAY / (1 + eyes)))

    @cached_property
    def _fine(self) -> Tensor:
        # Sampling this bilinearly is nearly as sharp as sampling the canvas bicubically, and much quicker.
        return enlarged(self.pixels.contiguous(), 3)

    @cached_property
    def _grid(self) -> Tensor:
        return _grids(torch.eye(2, 3, device=self.pixels.device)[None], CANVAS)

    @cached_property
    def _soften(self) -> Tensor:
        return blur_matrix(CANVAS, self.softness[:, None])

    def cloaks(self, parameters: Tensor) -> Tensor:
        """N x SHAPE -> N x 3 x CANVAS x CANVAS: grey levels to add, and the warp's x and y."""
        own, mirrored = self._mix
        planes = own * parameters + mirrored * parameters.flip(3)
        shares = torch.tanh(self._spread @ planes @ self._spread.mT)
        return shares * torch.where(shares < 0, self._bounds[:, 0], self._bounds[:, 1])

    def wearing(self, parameters: Tensor) -> Tensor:
        shade, warp = self.cloaks(parameters).split([1, 2], 1)
        grid = self._grid + warp.permute(0, 2, 3, 1) * (2 / CANVAS)
        return (F.grid_sample(self._fine, grid, align_corners=False) + shade).clamp(0, 255)

    def views(self, recognisers: Iterable[Recogniser], images: Tensor, jitter: torch.Generator | None) -> list[Tensor]:
        """What each is given of these faces after a site's shrinking and, with `jitter`, a scraper's own alignment."""
        softened, views = self._soften @ images @ self._soften.mT, []
        for recogniser in recognisers:
            pose = torch.eye(2, 3).repeat(len(images), 1, 1) * SIDE / (CANVAS * recogniser.card.zoom)
            if jitter is not None:
                pose += torch.randn(pose.shape, generator=jitter) * _JITTER
            # A blocking copy would wait for all that the GPU has queued.
            grid = _grids(pose.to(images.device, non_blocking=images.is_cuda), recogniser.card.size)
            views.append(F.grid_sample(softened, grid, "bilinear", "reflection", False))
        return views

    def raw(self, recogniser: Recogniser, images: Tensor) -> Tensor:
        """The embeddings of one recogniser's `views`, not normalised."""
        return raw_by(recogniser, *self.views([recogniser], images, None))

    def seen_by(self, recogniser: Recogniser, images: Tensor) -> Tensor:
        return F.normalize(self.raw(recogniser, images))
