"""A trained recogniser as two ONNX files: its embedding, and the further nodes that give its gradient.

A CPU runs them faster than PyTorch's layers. Each takes one face, as fixed shapes let ONNX Runtime keep one memory
layout throughout. The weights stand once, in 16 bits; the runtime widens and turns them when it loads the graph.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_weights

from photoveil.find.align import SIDE
from photoveil_models.nets.face import FaceNet, Layer, Residual
from training.student_nets import Gate, Pooling, Student

Backward = Callable[[str], str]
"""Adds the nodes that lead from the gradient of a layer's output to that of its input. Values go by their names."""
MEAN, STD = 128, 64
"""Of the pixels, for the card."""

_RUNTIMES_OWN = "com.microsoft"
_FACE = (1, 3, SIDE, SIDE)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []
        self._count = 0

    def _name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def add(self, kind: str, *inputs: str | Tensor, output: str | None = None, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each, "constant") for each in inputs]
        self._nodes.append(helper.make_node(kind, names, [output := output or self._name("value")], **attributes))
        return output

    def _constant(self, tensor: Tensor, prefix: str) -> str:
        self._constants.append(numpy_helper.from_array(tensor.detach().contiguous().numpy(), self._name(prefix)))
        return self._constants[-1].name

    def weights(self, kernel: Tensor, bias: Tensor) -> tuple[str, str]:
        widened = self.add("Cast", self._constant(kernel.half(), "kernel"), to=TensorProto.FLOAT)
        return widened, self._constant(bias, "bias")

    def take(self, given: tuple[str, Any], wanted: tuple[str, Any], domain: str, version: int) -> bytes:
        """What was added since the last call, as a file."""
        inputs, outputs = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, shape)] for n, shape in (given, wanted))
        graph = helper.make_graph(self._nodes, "recogniser", inputs, outputs, self._constants)
        self._nodes, self._constants = [], []
        versions = [helper.make_opsetid(domain, version)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()


def _convolution(graph: _Graph, layer: nn.Conv2d, inputs: str, weights: tuple[Tensor, Tensor]) -> tuple[str, Backward]:
    size, stride, padding, groups = layer.kernel_size[0], layer.stride[0], int(layer.padding[0]), layer.groups
    kernel, bias = graph.weights(*weights)
    shape: dict[str, Any] = {"strides": layer.stride, "pads": [padding] * 4, "group": groups}

    def backward(gradient: str) -> str:
        if size == stride > 1:  # The head's depthwise layer, whose one window is the whole map.
            return graph.add("Mul", gradient, graph.add("Transpose", kernel, perm=[1, 0, 2, 3]))
        if stride > 1:
            return graph.add(
                "ConvTranspose", gradient, kernel, output_padding=[(2 * padding - size) % stride] * 2, **shape
            )
        last, past_the_first, axes = torch.tensor([[-1, -1], [-size - 1] * 2, [2, 3]])
        turned = graph.add("Slice", kernel, last, past_the_first, axes, last) if size > 1 else kernel
        turned = graph.add("Transpose", turned, perm=[1, 0, 2, 3]) if groups == 1 else turned
        return graph.add("Conv", gradient, turned, pads=[size - 1 - padding] * 4, group=groups)

    return graph.add("Conv", inputs, kernel, bias, **shape), backward


def _silu(graph: _Graph, inputs: str) -> tuple[str, Backward]:
    gate = graph.add("Sigmoid", inputs)

    def backward(gradient: str) -> str:
        # The slope is gate (1 + x sigmoid(-x)). A subtraction would make the runtime leave its own layout.
        rest = graph.add("QuickGelu", inputs, alpha=-1.0, domain=_RUNTIMES_OWN)
        passed = graph.add("Mul", gradient, gate)
        return graph.add("Add", passed, graph.add("Mul", passed, rest))

    return graph.add("Mul", inputs, gate), backward


def _gate(graph: _Graph, layer: Gate, inputs: str) -> tuple[str, Backward]:
    logits, through_layers = _chain(
        graph, [layer.squeeze, nn.SiLU(), layer.excite], graph.add("GlobalAveragePool", inputs)
    )
    shares = graph.add("Sigmoid", logits)

    def backward(gradient: str) -> str:
        slope = graph.add("Mul", shares, graph.add("Sub", torch.tensor(1.0), shares))
        of_shares = graph.add("GlobalAveragePool", graph.add("Mul", gradient, inputs))
        return graph.add("Add", graph.add("Mul", gradient, shares), through_layers(graph.add("Mul", of_shares, slope)))

    return graph.add("Mul", inputs, shares), backward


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
        case nn.Conv2d(weight=weight, bias=Tensor() as bias):
            return _convolution(graph, layer, inputs, (weight, bias))
        case nn.SiLU():
            return _silu(graph, inputs)
        case nn.Identity():
            return inputs, lambda gradient: gradient
        case nn.Flatten():
            return graph.add("Flatten", inputs), lambda gradient: graph.add("Unsqueeze", gradient, torch.tensor([2, 3]))
        case nn.Linear(weight=weight, bias=bias):
            matrix, offset = graph.weights(weight, bias)
            return graph.add("Gemm", inputs, matrix, offset, transB=1), lambda gradient: graph.add(
                "MatMul", gradient, matrix
            )
        case Gate():
            return _gate(graph, layer, inputs)
        case Residual():
            outputs, backward = _chain(graph, layer, inputs)
            return graph.add("Add", outputs, inputs), lambda gradient: graph.add("Add", backward(gradient), gradient)
        case nn.Sequential():
            match list(layer):
                case [nn.Conv2d() as conv, nn.BatchNorm2d() as norm, *rest]:
                    statistics: Any = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                    outputs, first = _convolution(
                        graph, conv, inputs, fuse_conv_bn_weights(conv.weight, None, *statistics)
                    )
                    outputs, then = _chain(graph, rest, outputs)
                    return outputs, lambda gradient: first(then(gradient))
            return _chain(graph, layer, inputs)
    raise TypeError(f"No graph is known for {layer}.")


def _window(graph: _Graph, net: Student | FaceNet, inputs: str) -> tuple[str, Backward]:
    """`Student.scaled`'s cut and stretch, as a matrix for each axis."""
    if not isinstance(net, Student) or net.design.columns == SIDE:
        return inputs, lambda gradient: gradient
    margin, side = (SIDE - net.design.columns) // 2, net.design.stretched
    down, across = (
        F.interpolate(each[None], side or each.shape[1], mode="linear")[0]
        for each in (torch.eye(SIDE), torch.eye(SIDE)[:, margin:-margin])
    )

    def product(left: Tensor, value: str, right: Tensor) -> str:
        value = graph.add("MatMul", value, right)
        return graph.add("MatMul", left, value) if side else value

    return product(down.T, inputs, across), lambda gradient: product(down, gradient, across.T)


@torch.no_grad()
def graphs_of(net: Student | FaceNet) -> tuple[bytes, bytes]:
    """The second gives the gradient, in the `image`, of the embedding's dot product with a `direction`."""
    graph, embedding = _Graph(), (1, len(net.head.get_parameter("3.bias")))
    cut, through_window = _window(graph, net, "image")
    outputs, backward = _chain(graph, [*net.stages, net.head], cut)
    forward = graph.take(("image", _FACE), (graph.add("Identity", outputs, output="embedding"), embedding), "", 17)
    gradient = graph.add("Identity", through_window(backward("direction")), output="gradient")
    return forward, graph.take(("direction", embedding), (gradient, _FACE), _RUNTIMES_OWN, 1)


def _weighted(net: nn.Module) -> Iterator[nn.Module]:
    for layer in net.children():
        yield from [layer] if isinstance(layer, Layer | Pooling | nn.Conv2d | nn.Linear) else _weighted(layer)


@torch.no_grad()
def load_graph(student: Student, data: bytes) -> None:
    """The reverse of `graphs_of`, to train further from the file that ships."""
    constants = onnx.load_from_string(data).graph.initializer
    kernels, biases = (
        [torch.tensor(numpy_helper.to_array(each)).float() for each in constants if each.name.startswith(prefix)]
        for prefix in ("kernel", "bias")
    )
    for layer, kernel, bias in zip(_weighted(student), kernels, biases, strict=True):
        if isinstance(layer, Layer):  # The optimiser's steps suit kernels of about unit length.
            gain, norm = kernel.flatten(1).norm(dim=1).clamp(min=1e-4), layer.get_submodule("1")
            assert isinstance(norm, nn.BatchNorm2d)
            norm.reset_running_stats()
            values = [kernel / gain[:, None, None, None], gain, bias]
        else:
            values = [kernel, bias]
        for parameter, value in zip(layer.parameters(), values, strict=True):
            parameter.copy_(value)
