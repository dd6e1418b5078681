"""Frozen convolutions in 8-bit integers, with gradients. A CPU runs them twice as fast, and is a few percent off."""

import zipfile
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.catalogue import weights_for
from photoveil_models.sessions import session_of

_LEVELS = 63
"""Of a weight. With more, AVX2's 16-bit sums of two products overflow."""


class _Product:
    """Rows times a matrix. Each line of `windows` numbers the rows that are joined into one row of the left side.

    It runs one of the graphs that `training.hash_graphs` exports, which has one for each shape in a ResNet-18.
    """

    def __init__(self, matrix: Tensor, bias: Tensor | None = None) -> None:
        scales = matrix.abs().amax(0).clamp(min=1e-20) / _LEVELS
        bias = torch.zeros_like(scales) if bias is None else bias
        weights = {"matrix": (matrix / scales).round_().to(torch.int8), "scales": scales, "bias": bias}
        arrays = {name: value.contiguous().numpy() for name, value in weights.items()}
        graph = zipfile.Path(weights_for("int8_products"), "{}x{}.onnx".format(*matrix.shape)).read_bytes()
        self._session = session_of(graph, weights=arrays, keep_memory=False)

    def __call__(self, rows: Tensor, windows: Tensor) -> Tensor:
        given = {"rows": rows.detach().float().contiguous().numpy(), "windows": windows.numpy()}
        return torch.from_numpy(self._session.run(None, given)[0])


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: "Int8Convolution") -> Tensor:
        context.layer, context.shape = layer, inputs.shape
        return layer.outputs(inputs).detach()  # Autograd forbids changing a view in place, as the caller does.

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.gradient(gradients[0], context.shape), None


@lru_cache(maxsize=64)
def _windows(count: int, height: int, width: int, size: int, stride: int) -> Tensor:
    """For each pixel of the output, the numbers of the input's pixels under it. The one after the last is padding."""
    pixels = count * height * width
    numbers = F.pad(torch.arange(pixels).view(count, height, width), [size // 2] * 4, value=pixels)
    return numbers.unfold(1, size, stride).unfold(2, size, stride).reshape(-1, size * size).contiguous()


def _rows(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(0, 2)


class Int8Convolution(nn.Module):
    """Square, and padded to keep the size but for its stride."""

    def __init__(self, kernel: Tensor, bias: Tensor, stride: int) -> None:
        super().__init__()
        self._size, self._stride = kernel.shape[-1], stride
        self._forward = _Product(kernel.permute(2, 3, 1, 0).flatten(0, 2), bias)
        if stride == 1:
            self._backward = _Product(kernel.flip(2, 3).permute(2, 3, 0, 1).flatten(0, 2))
        else:
            self._backward = _Product(kernel.permute(0, 2, 3, 1).flatten(1))

    def forward(self, inputs: Tensor) -> Tensor:
        return _Frozen.apply(inputs, self)

    def outputs(self, inputs: Tensor) -> Tensor:
        count, _, *sides = inputs.shape
        rows = self._forward(_rows(inputs), _windows(count, *sides, self._size, self._stride))
        return rows.unflatten(0, (count, *(-(-side // self._stride) for side in sides))).permute(0, 3, 1, 2)

    def gradient(self, of_outputs: Tensor, shape: torch.Size) -> Tensor:
        count, channels, height, width = shape
        windows = _windows(count, height, width, self._size, self._stride)
        if self._stride == 1:
            rows = self._backward(_rows(of_outputs), windows)
        else:  # Each output pixel hands a share to each input pixel under it.
            shares = self._backward(_rows(of_outputs), torch.arange(len(windows))[:, None]).view(-1, channels)
            rows = torch.zeros(count * height * width + 1, channels).index_add_(0, windows.flatten(), shares)[:-1]
        return rows.view(count, height, width, channels).permute(0, 3, 1, 2)
