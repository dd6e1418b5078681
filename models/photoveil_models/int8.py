"""Frozen convolutions in 8-bit integers, with gradients. A CPU runs them twice as fast, and is a few percent off."""

from functools import lru_cache
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

_LEVELS = 63
"""Of a weight. With more, AVX2's 16-bit sums of two products overflow."""


class _Product:
    """Rows times a K x N matrix. With `windows`, each row of the left side is several rows joined."""

    def __init__(self, matrix: Tensor, bias: Tensor | None = None, *, windows: bool = False) -> None:
        scales = matrix.abs().amax(0).clamp(min=1e-20) / _LEVELS
        weights = {"matrix": (matrix / scales).round_().to(torch.int8), "scales": scales}
        weights |= {} if bias is None else {"bias": bias}
        given = [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, None])]
        nodes = [helper.make_node("DynamicQuantizeLinear", ["rows"], ["bytes", "step", "zero"])]
        if windows:
            weights["one more"] = torch.tensor([0, 0, 1, 0])
            given.append(helper.make_tensor_value_info("windows", TensorProto.INT64, [None, None]))
            nodes += [
                helper.make_node("Pad", ["bytes", "one more", "zero"], ["padded"]),
                helper.make_node("Gather", ["padded", "windows"], ["gathered"]),
                helper.make_node("Flatten", ["gathered"], ["joined"]),
            ]
        factors = [nodes[-1].output[0], "matrix", "step", "scales", "zero", *(() if bias is None else ("", "bias"))]
        nodes.append(helper.make_node("MatMulIntegerToFloat", factors, ["product"], domain="com.microsoft"))
        wanted = [helper.make_tensor_value_info("product", TensorProto.FLOAT, None)]
        constants = [numpy_helper.from_array(value.contiguous().numpy(), name) for name, value in weights.items()]
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(nodes, "product", given, wanted, constants)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller's own, with its priority
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # or each layer would keep its own memory
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._session._model_bytes = None  # A second copy of the weights, kept only for changing the provider.

    def __call__(self, rows: Tensor, windows: Tensor | None = None) -> Tensor:
        given = {"rows": rows.detach().float().contiguous().numpy()}
        given |= {} if windows is None else {"windows": windows.numpy()}
        return torch.from_numpy(self._session.run(None, given)[0])


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: "Int8Convolution") -> Tensor:
        context.layer, context.shape = layer, inputs.shape
        return layer.outputs(inputs).detach()  # To autograd it must be no view, as it may be changed in place.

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
        self._plain = self._size == stride == 1
        self._forward = _Product(kernel.permute(2, 3, 1, 0).flatten(0, 2), bias, windows=not self._plain)
        if stride == 1:
            self._backward = _Product(kernel.flip(2, 3).permute(2, 3, 0, 1).flatten(0, 2), windows=not self._plain)
        else:
            self._backward = _Product(kernel.permute(0, 2, 3, 1).flatten(1))

    def forward(self, inputs: Tensor) -> Tensor:
        return _Frozen.apply(inputs, self)

    def _windows(self, shape: torch.Size) -> Tensor | None:
        return None if self._plain else _windows(shape[0], *shape[2:], self._size, self._stride)

    def outputs(self, inputs: Tensor) -> Tensor:
        sides = (-(-side // self._stride) for side in inputs.shape[2:])
        rows = self._forward(_rows(inputs), self._windows(inputs.shape))
        return rows.unflatten(0, (len(inputs), *sides)).permute(0, 3, 1, 2)

    def gradient(self, of_outputs: Tensor, shape: torch.Size) -> Tensor:
        count, channels, height, width = shape
        windows = self._windows(shape)
        if windows is None or self._stride == 1:
            rows = self._backward(_rows(of_outputs), windows)
        else:
            shares = self._backward(_rows(of_outputs)).view(-1, channels)
            rows = torch.zeros(count * height * width + 1, channels).index_add_(0, windows.flatten(), shares)[:-1]
        return rows.view(count, height, width, channels).permute(0, 3, 1, 2)
