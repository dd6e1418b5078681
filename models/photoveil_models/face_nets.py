"""The built-in recognisers: three unlike nets of about 0.1 GMAC, so that a cloak's many passes stay cheap."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

EMBEDDING = 256


class _Conv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, *, act: bool = True, groups: int = 1):
        conv = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, groups=groups, bias=False)
        # A smooth activation gives smooth input gradients, which carry over to other recognisers better.
        super().__init__(conv, nn.BatchNorm2d(outputs), nn.SiLU() if act else nn.Identity())


class Residual(nn.Sequential):
    def __init__(self, *layers: _Conv) -> None:
        super().__init__(*layers)
        nn.init.constant_(layers[-1].get_parameter("1.weight"), 0.3)

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def _dense(width: int) -> Residual:
    return Residual(_Conv(width, width, 3), _Conv(width, width, 3, act=False))


def _separable(width: int) -> Residual:
    wide = 2 * width
    return Residual(_Conv(width, wide, 1), _Conv(wide, wide, 3, groups=wide), _Conv(wide, width, 1, act=False))


def _bottleneck(width: int) -> Residual:
    narrow = width // 2
    return Residual(_Conv(width, narrow, 1), _Conv(narrow, narrow, 3), _Conv(narrow, width, 1, act=False))


# The block, the first layer's kernel, and (width, blocks) at 28, 14 and 7 px.
ARCHITECTURES: dict[str, tuple[Callable[[int], nn.Module], int, tuple[tuple[int, int], ...]]] = {
    "dense": (_dense, 8, ((32, 1), (72, 3), (144, 2))),
    "separable": (_separable, 6, ((40, 2), (96, 5), (160, 3))),
    "bottleneck": (_bottleneck, 10, ((48, 1), (112, 4), (192, 3))),
}


class FaceNet(nn.Module):
    """N x 3 x 112 x 112 aligned RGB faces in 0..255 -> N x 256 embeddings, not normalised."""

    def __init__(self, architecture: str) -> None:
        super().__init__()
        block, kernel, stages = ARCHITECTURES[architecture]
        self.widths = [width for width, _ in stages]
        entries = [(3, kernel, 4), (self.widths[0], 3, 2), (self.widths[1], 3, 2)]
        self.stages = nn.ModuleList(
            nn.Sequential(_Conv(inputs, width, size, stride, act=False), *(block(width) for _ in range(depth)))
            for (inputs, size, stride), (width, depth) in zip(entries, stages, strict=True)
        )
        self.head = nn.Sequential(
            _Conv(self.widths[2], 512, 1),
            _Conv(512, 512, 7, 7, act=False, groups=512),
            nn.Flatten(),
            nn.Linear(512, EMBEDDING),
        )

    def maps(self, faces: Tensor) -> list[Tensor]:
        maps = [faces / 64 - 2]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def forward(self, faces: Tensor) -> Tensor:
        return self.head(self.maps(faces)[-1])

    def fused(self) -> "FaceNet":
        """Fold each batch norm into its convolution, in place, for inference."""
        for layer in list(self.eval().modules()):
            if isinstance(layer, _Conv):
                conv, norm, _ = layer
                assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
                layer[0], layer[1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
        return self
