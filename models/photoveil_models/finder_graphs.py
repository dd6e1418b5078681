"""The detector's nets as ONNX Runtime graphs, which take pictures of any size with no time lost on a new one."""

from collections.abc import Iterable
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn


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

    def chain(self, layers: Iterable[nn.Module], values: str) -> str:
        for layer in layers:
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                shape = {"strides": layer.stride, "pads": [*layer.padding] * 2, "group": layer.groups}
                values = self.add("Conv", values, layer.weight, layer.bias, **shape)
            elif isinstance(layer, nn.MaxPool2d):
                values = self.add("MaxPool", values, kernel_shape=[2, 2], strides=[2, 2])
            else:
                assert isinstance(layer, nn.ReLU)
                values = self.add("Relu", values)
        return values

    def session(
        self, name: str, kind: int, shape: list[int | None], outputs: list[str]
    ) -> onnxruntime.InferenceSession:
        wanted = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(
            self._nodes, name, [helper.make_tensor_value_info(name, kind, shape)], wanted, self._weights
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller's own, with its priority
        options.enable_mem_pattern = False  # It would keep a plan for each size of picture.
        options.enable_cpu_mem_arena = False  # It would hold 170 MB that the rest of the work could use.
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def finder_session(net: Any) -> onnxruntime.InferenceSession:
    """A `FinderNet`, from 1 x H x W x 3 bytes to each stride's scores and head."""
    graph, relu = _Graph(), nn.ReLU()
    values = graph.add("Cast", graph.add("Transpose", "pixels", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    values = graph.add("Sub", graph.add("Mul", values, torch.tensor(1 / 64)), torch.tensor(2.0))
    for block in net.early:
        values = graph.chain([*block, relu], values)
    levels: list[str] = []
    for block in net.down:
        levels.append(values := graph.chain([*[nn.MaxPool2d(2)] * bool(levels), *block, relu], values))
    for level in (2, 1, 0):
        if level < 2:
            nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            above = graph.add("Resize", levels[level + 1], "", torch.tensor([1.0, 1, 2, 2]), **nearest)
            levels[level] = graph.add("Add", levels[level], above)
        levels[level] = graph.chain([*net.up[level], relu], levels[level])
    outputs = []
    for block, values in zip(net.heads, levels, strict=True):
        head = graph.chain(block, values)
        first, second = (graph.add("Sigmoid", graph.add("Gather", head, torch.tensor(row), axis=1)) for row in (0, 1))
        outputs += [graph.add("Sqrt", graph.add("Abs", graph.add("Mul", first, second))), head]
    return graph.session("pixels", TensorProto.UINT8, [1, None, None, 3], outputs)


def second_look_session(net: Any) -> onnxruntime.InferenceSession:
    graph = _Graph()
    return graph.session("squares", TensorProto.FLOAT, [None, 3, None, None], [graph.chain(net, "squares")])
