"""A built-in recogniser and its gradient as ONNX Runtime graphs, which a CPU runs faster than torch's layers.

Each graph takes one face: that stays in the cache, and fixed shapes let the runtime keep one memory layout throughout.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.face_nets import FaceNet, Residual, Student

Backward = Callable[[str], str]
"""Adds the nodes that lead from the gradient of a layer's output to that of its input. Values go by their names."""

_OWN = "com.microsoft"


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._weights: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | Tensor, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [output := f"value{len(self._nodes)}"], **attributes))
        return output

    def _constant(self, tensor: Tensor) -> str:
        self._weights.append(numpy_helper.from_array(tensor.numpy(), name := f"constant{len(self._weights)}"))
        return name

    def session(self, inputs: Mapping[str, Sequence[int]], outputs: Sequence[str]) -> onnxruntime.InferenceSession:
        given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()]
        wanted = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "recogniser", given, wanted, self._weights)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_OWN, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller's own, with its priority
        model = helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _convolution(graph: _Graph, layer: nn.Conv2d, inputs: str) -> tuple[str, Backward]:
    size, stride, padding, groups = layer.kernel_size[0], layer.stride[0], int(layer.padding[0]), layer.groups
    assert layer.bias is not None

    def backward(gradient: str) -> str:
        if size == stride > 1:  # The head's depthwise layer, whose one window is the whole map.
            return graph.add("Mul", gradient, layer.weight.transpose(0, 1))
        if stride == 1:
            kernel = layer.weight.flip(2, 3).transpose(0, 1 if groups == 1 else 0)
            return graph.add("Conv", gradient, kernel, pads=[size - 1 - padding] * 4, group=groups)
        extra = [(2 * padding - size) % stride] * 2
        return graph.add("ConvTranspose", gradient, layer.weight, output_padding=extra, **shape)

    shape = {"strides": layer.stride, "pads": [padding] * 4, "group": groups}
    return graph.add("Conv", inputs, layer.weight, layer.bias, **shape), backward


def _silu(graph: _Graph, inputs: str) -> tuple[str, Backward]:
    gate = graph.add("Sigmoid", inputs)

    def backward(gradient: str) -> str:
        # The slope is gate (1 + x sigmoid(-x)). A subtraction would make the runtime leave its own layout.
        passed, rest = graph.add("Mul", gradient, gate), graph.add("QuickGelu", inputs, alpha=-1.0, domain=_OWN)
        return graph.add("Add", passed, graph.add("Mul", passed, rest))

    return graph.add("Mul", inputs, gate), backward


def _chain(graph: _Graph, layers: Iterable[nn.Module], inputs: str) -> tuple[str, Backward]:
    steps = []
    for layer in layers:
        inputs, step = _layer(graph, layer, inputs)
        steps.append(step)

    def backward(gradient: str) -> str:
        for step in reversed(steps):
            gradient = step(gradient)
        return gradient

    return inputs, backward


def _layer(graph: _Graph, layer: nn.Module, inputs: str) -> tuple[str, Backward]:
    match layer:
        case nn.Conv2d():
            return _convolution(graph, layer, inputs)
        case nn.SiLU():
            return _silu(graph, inputs)
        case nn.Identity():
            return inputs, lambda gradient: gradient
        case nn.Flatten():
            return graph.add("Flatten", inputs), lambda gradient: graph.add("Unsqueeze", gradient, torch.tensor([2, 3]))
        case nn.Linear(weight=weight, bias=bias):
            outputs = graph.add("Gemm", inputs, weight, bias, transB=1)
            return outputs, lambda gradient: graph.add("MatMul", gradient, weight)
        case Residual():
            outputs, backward = _chain(graph, layer, inputs)
            return graph.add("Add", outputs, inputs), lambda gradient: graph.add("Add", backward(gradient), gradient)
        case nn.Sequential():
            return _chain(graph, layer, inputs)
    raise TypeError(f"No graph is known for {layer}.")


def _rows(tensor: Tensor) -> np.ndarray:
    return tensor.detach().float().contiguous().numpy()[:, None]


class FaceGraphs:
    """Of a fused net on the CPU. Several threads may use it at once."""

    def __init__(self, net: FaceNet | Student) -> None:
        self._net, self._columns = net, slice(net.margin, 112 - net.margin)
        self._face, self._width = (1, 3, 112, 112 - 2 * net.margin), len(net.head.get_parameter("3.bias"))
        graph, raw, _ = self._graph()
        self._forward = graph.session({"face": self._face}, [raw])

    def _graph(self) -> tuple[_Graph, str, Backward]:
        graph = _Graph()
        scaled = graph.add("Sub", graph.add("Div", "face", torch.tensor(64.0)), torch.tensor(2.0))
        return graph, *_chain(graph, [*self._net.stages, self._net.head], scaled)

    @cached_property
    def _with_gradient(self) -> onnxruntime.InferenceSession:
        graph, raw, backward = self._graph()
        product = graph.add("Gemm", raw, "direction", transB=1)
        gradient = backward(graph.add("Div", "direction", torch.tensor(64.0)))
        return graph.session({"face": self._face, "direction": (1, self._width)}, [product, gradient])

    def raw(self, faces: Tensor) -> Tensor:
        rows = [self._forward.run(None, {"face": face})[0] for face in _rows(faces[..., self._columns])]
        return torch.from_numpy(np.array(rows, np.float32).reshape(-1, self._width))

    def projection(self, faces: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
        """The dot product of each face's raw embedding with its row of `directions`, and its gradient in the face."""
        pairs = zip(_rows(faces[..., self._columns]), _rows(directions), strict=True)
        rows = [self._with_gradient.run(None, {"face": face, "direction": direction}) for face, direction in pairs]
        products, gradients = (torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True))
        return products[:, 0], F.pad(gradients, [self._net.margin] * 2)
