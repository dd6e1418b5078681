"""The speed benchmark's baseline: the same protection, with each tuned part swapped for the plain way to write it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, partialmethod
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.plan import Target
from photoveil.optimize.visibility import Reference, to_tensor
from photoveil.progress import Tick
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.growth import Cloak, Wearer, grow
from photoveil.protections.contract import Scene
from photoveil.runtime.parallel import in_turn
from photoveil_models.nets.backbone import Backbone, load_exact
from photoveil_models.nets.converted import layers_of
from photoveil_models.recognisers import Recogniser
from training.finder_nets import ShippedFinder


@torch.no_grad()
def _grids(_finder: object, net: ShippedFinder, pixels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    outputs = (output.cpu().numpy() for output in net(torch.from_numpy(pixels).to(next(net.parameters()).device)))
    return [(scores, offsets.T) for scores, offsets in zip(outputs, outputs, strict=True)]


def _cloak_all(scene: Scene, targets: Sequence[Target]) -> list[Cloak]:
    assert scene.still
    still, generator = scene.still, torch.Generator().manual_seed(scene.seed)

    def cloak(target: Target, tick: Tick) -> Cloak:
        canvases = Canvases.cut(still.pixels, [target.face], torch.device(scene.models.device))
        wearer = Wearer(target, still)
        return grow(canvases, [wearer], scene.models, scene.options, generator, tick, scene.note)[0]

    return in_turn(cloak, targets, scene.progress)


def _exact(name: str, device: torch.device) -> Backbone:
    return load_exact(name).to(device)


@torch.no_grad()
def _raw(recogniser: Recogniser, device: str, faces: np.ndarray) -> np.ndarray:
    return layers_of(recogniser, torch.device(device))(torch.tensor(faces.copy(), device=device).float()).cpu().numpy()


def _projection(recogniser: Recogniser, views: Tensor, directions: Tensor) -> Tensor:
    return (layers_of(recogniser, views.device)(views) * directions).sum(1)


def _ssim(reference: Reference, images: Tensor) -> Tensor:
    window = images.new_full((images.shape[1], 1, 7, 7), 1 / 49)
    x, y, mean = reference.images, images, partial(F.conv2d, weight=window, groups=len(window))
    mean_x, mean_y, c1, c2 = mean(x), mean(y), (0.01 * 255) ** 2, (0.03 * 255) ** 2 * 48 / 49
    squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
    structure = (2 * (mean(x * y) - product) + c2) / (mean(x * x + y * y) - squares + c2)
    return ((2 * product + c1) / (squares + c1) * structure).mean(1, keepdim=True)


def _add_stretched(pixels: np.ndarray, change: np.ndarray | Tensor) -> None:
    changed = to_tensor(pixels) + F.interpolate(torch.as_tensor(change)[None].cpu(), pixels.shape[:2], mode="bicubic")
    pixels[:] = changed[0].round().clamp(0, 255).permute(1, 2, 0).numpy()


@contextmanager
def written_plainly(device: str) -> Iterator[None]:
    """Eager float32 on torch's own threads, one thing at a time. Both optimisers stop by the product's own rules."""
    finder = ShippedFinder.built_in().to(device)
    plain = {
        "photoveil_models.detectors._Finder._grids": partialmethod(_grids, finder),
        "photoveil.protections.cloak.cloak_all": _cloak_all,
        "photoveil.optimize.stretch.add_stretched": _add_stretched,
        "photoveil.protections.cloak.attack.projection_by": _projection,
        "photoveil.runtime.parallel.one_thread_only.is_set": lambda: True,
        "photoveil.protections.hiding.loss_nets.load_quick": _exact,
        "photoveil.optimize.visibility.Reference.ssim_map": _ssim,
        "photoveil_models.recognisers.Recogniser.raw": partialmethod(_raw, device),
        "torch.cpu.get_capabilities": dict,
        "torch.cuda.is_bf16_supported": lambda **_: False,
    }
    with ExitStack() as stack:
        for name, stand_in in plain.items():
            stack.enter_context(patch(name, stand_in))
        yield
