"""The students: each has the sequence of blocks of one teacher, behind a cheaper stem."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil.find.align import SIDE
from photoveil_models.nets.face import Layer, Residual


@dataclass(frozen=True)
class Design:
    teachers: tuple[str, ...]
    """It learns the first one's blocks, and the embeddings of all, side by side."""
    outputs: int
    columns: int = SIDE
    """How many of the aligned square's columns it looks at, as its teacher does."""
    stretched: int | None = None
    """The side of the square to which it stretches them."""
    gated: bool = False


DESIGNS = {
    "student-a": Design(("mobilefacenet-insightface",), 128),
    "student-b": Design(("mobilefacenet-casia",), 128, columns=96),
    "student-c": Design(("mobilenetv2-intel",), 256, columns=96, stretched=128, gated=True),
    "checker": Design(("mobilefacenet-insightface", "mobilenetv2-intel"), 384),
}


class _Shrinking(Layer):
    """A depthwise layer with a stride. In bfloat16 a CPU takes ten times as long for its gradient."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Pooling(nn.Conv2d):
    """A depthwise layer whose one window is the whole map, as a product, which trains far quicker."""

    def forward(self, input: Tensor) -> Tensor:
        assert self.bias is not None
        return (input * self.weight.transpose(0, 1)).sum((2, 3)) + self.bias


class Gate(nn.Module):
    """Squeeze and excitation: each channel is scaled by what the whole map holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze, self.excite = nn.Conv2d(width, width // 8, 1), nn.Conv2d(width // 8, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps * torch.sigmoid(self.excite(F.silu(self.squeeze(F.avg_pool2d(maps, maps.shape[2:])))))


class Student(nn.Module):
    """N x 3 x 112 x 112 aligned RGB faces in 0..255 -> embeddings, not normalised."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.design = design = DESIGNS[name]

        def gate(width: int) -> list[nn.Module]:
            return [Gate(width)] if design.gated else []

        def inverted(inputs: int, wide: int, outputs: int, stride: int = 1) -> list[nn.Module]:
            return [
                Layer(inputs, wide, 1),
                (Layer if stride == 1 else _Shrinking)(wide, wide, 3, stride, groups=wide),
                Layer(wide, outputs, 1, act=False),
                *gate(outputs),
            ]

        self.stages = nn.ModuleList(
            [
                nn.Sequential(Layer(3, 32, 5, 2), Layer(32, 96, 3, 2), Layer(96, 64, 1, act=False), *gate(64)),
                *(Residual(*inverted(64, 128, 64)) for _ in range(4)),
                nn.Sequential(*inverted(64, 256, 128, 2)),
                *(Residual(*inverted(128, 256, 128)) for _ in range(6)),
                nn.Sequential(*inverted(128, 512, 128, 2)),
                *(Residual(*inverted(128, 256, 128)) for _ in range(2)),
            ]
        )
        window = ((design.stretched or SIDE) // 16, (design.stretched or design.columns) // 16)
        pooling = Pooling(512, 512, window, window, groups=512)
        self.head = nn.Sequential(Layer(128, 512, 1), pooling, nn.Flatten(), nn.Linear(512, design.outputs))

    def scaled(self, faces: Tensor) -> Tensor:
        margin = (SIDE - self.design.columns) // 2
        faces = faces[..., margin : SIDE - margin] / 64 - 2
        return F.interpolate(faces, self.design.stretched, mode="bilinear") if self.design.stretched else faces

    def forward(self, faces: Tensor) -> Tensor:
        maps = self.scaled(faces)
        for stage in self.stages:
            maps = stage(maps)
        return self.head(maps)
