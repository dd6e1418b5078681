"""The built-in detector's two nets: one finds what may be a face, and one says whether it is a person's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.detectors import SECOND_LOOK_SIDE, STRIDES
from training import onnx_files


def _unit(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 1), nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs)]


def _block(inputs: int, hidden: int, outputs: int, *, pooled: bool = False) -> nn.Sequential:
    return nn.Sequential(*_unit(inputs, hidden), nn.ReLU(), *_unit(hidden, outputs), *[nn.MaxPool2d(2)] * pooled)


class FinderNet(nn.Module):
    """A feature pyramid. Each cell has two logits, a box's centre and logarithmic size, and five points, in cells."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(3, 24, 3, 2, 1), nn.ReLU(), *_unit(24, 16), nn.MaxPool2d(2))
        self.early = nn.ModuleList([stem, _block(16, 32, 32), _block(32, 48, 64, pooled=True)])
        self.down = nn.ModuleList(_block(64, 128, 64) for _ in STRIDES)
        self.up = nn.ModuleList(nn.Sequential(*_unit(64, 64)) for _ in STRIDES)
        self.heads = nn.ModuleList(nn.Sequential(*_unit(64, 16)) for _ in STRIDES)

    def forward(self, pixels: Tensor, given: list[Tensor] | None = None) -> list[Tensor]:
        """The maps of `early`, `down`, `up` (coarsest first) and `heads`, before their ReLU.

        With a teacher's maps `given`, each block starts from those, and not from the block before it.
        """
        maps: list[Tensor] = []

        def run(block: nn.Module, inputs: Tensor) -> Tensor:
            maps.append(block(inputs))
            return given[len(maps) - 1] if given else maps[-1].relu()

        values = pixels * (1 / 64) - 2
        levels: list[Tensor] = []
        for block in self.early:
            values = run(block, values[: -(-len(values) // 4)] if given else values)  # These need few samples.
        for level, block in enumerate(self.down):
            levels.append(run(block, F.max_pool2d(levels[-1], 2) if level else values))
        for level in (2, 1, 0):
            merged = levels[level] + F.interpolate(levels[level + 1], scale_factor=2) if level < 2 else levels[level]
            levels[level] = run(self.up[level], merged)
        return maps + [head(level) for head, level in zip(self.heads, levels, strict=True)]


def cell_scores(head: Tensor) -> Tensor:
    """The geometric mean of each cell's two chances."""
    return (head[:, 0].sigmoid() * head[:, 1].sigmoid()).abs().sqrt()  # ONNX Runtime's sigmoid can dip below 0.


class ShippedFinder(FinderNet):
    """From H x W x 3 bytes to each stride's N scores and 14 x N offsets."""

    def forward(self, pixels: Tensor, given: list[Tensor] | None = None) -> list[Tensor]:
        heads = super().forward(pixels[None].permute(0, 3, 1, 2).float())[-len(STRIDES) :]
        return [part for head in heads for part in (cell_scores(head).flatten(), head[:, 2:].reshape(14, -1))]

    @classmethod
    def built_in(cls) -> "ShippedFinder":
        net = cls()
        net.load_state_dict(onnx_files.shipped_weights("photoveil-finder"))
        return net


def ship_finder(trained: FinderNet) -> None:
    net = ShippedFinder()
    net.load_state_dict(trained.state_dict())
    onnx_files.ship("photoveil-finder", net, "pixels", torch.zeros(64, 64, 3, dtype=torch.uint8), free_axes=(0, 1))


def second_look_net(*, training: bool = False) -> nn.Sequential:
    """From a `levelled` aligned square to the logit that it shows a person. Its batch norms are folded in to ship."""
    net, inputs = nn.Sequential(), 3
    for width, stride in ((16, 1), (32, 2), (64, 2), (64, 1), (64, 2)):
        net.extend([nn.Conv2d(inputs, width, 3, stride, 1), *[nn.BatchNorm2d(width)] * training, nn.ReLU()])
        inputs = width
    return net.append(nn.Conv2d(inputs, 1, SECOND_LOOK_SIDE // 8))


def levelled(squares: Tensor) -> Tensor:
    """N x 3 x side x side, each with its middle at one brightness and contrast, so that dim faces look like others."""
    middle = squares[:, :, 8:28, 8:24]
    levels = (squares - middle.mean((1, 2, 3), keepdim=True)) / (middle.std((1, 2, 3), keepdim=True) + 2)
    return levels.clamp(-4, 4)


class ShippedSecondLook(nn.Sequential):
    """From a square of side x side x 3 bytes to the mean logit of it and its mirror image."""

    def forward(self, square: Tensor) -> Tensor:
        squares = square[None].permute(0, 3, 1, 2).float()
        return super().forward(levelled(torch.cat([squares, squares.flip(3)]))).mean()


def ship_second_look(folded: nn.Sequential) -> None:
    square = torch.zeros(SECOND_LOOK_SIDE, SECOND_LOOK_SIDE, 3, dtype=torch.uint8)
    onnx_files.ship("photoveil-second-look", ShippedSecondLook(*folded), "square", square)
