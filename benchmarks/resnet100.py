"""A recogniser with the layers of the recommended pack's ResNet-100. Its random weights do for timing."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

STAGES = ((64, 3), (128, 13), (256, 30), (512, 3))


def write_resnet100(folder: Path) -> None:
    """As a models folder, in which it cloaks."""
    random = np.random.default_rng(0)
    nodes: list[Any] = []
    weights: list[TensorProto] = []

    def add(kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                weights.append(numpy_helper.from_array(each.astype(np.float32), f"weight{len(weights)}"))
            names.append(each if isinstance(each, str) else weights[-1].name)
        nodes.append(helper.make_node(kind, names, [output := f"value{len(nodes)}"], **attributes))
        return output

    def convolve(values: str, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> str:
        kernel = random.normal(0, 0.7 / size / inputs**0.5, (outputs, inputs, size, size))
        return add("Conv", values, kernel, strides=[stride] * 2, pads=[size // 2] * 4)

    def normalise(values: str, width: int) -> str:
        return add("BatchNormalization", values, *(np.full(width, value) for value in (1, 0, 0, 1)))

    def activate(values: str, width: int) -> str:
        return add("PRelu", values, np.full((width, 1, 1), 0.25))

    values, inputs = activate(convolve("image", 3, 64), 64), 64
    for width, depth in STAGES:
        for stride in [2] + [1] * (depth - 1):
            inner = activate(convolve(normalise(values, inputs), inputs, width), width)
            shortcut = values if stride == 1 else convolve(values, inputs, width, 1, stride)
            values, inputs = add("Add", convolve(inner, width, width, 3, stride), shortcut), width
    embedding = add("MatMul", add("Flatten", normalise(values, 512)), random.normal(0, 0.01, (512 * 49, 512)))

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 112, 112])
    output = helper.make_tensor_value_info(embedding, TensorProto.FLOAT, [1, 512])
    graph = helper.make_graph(nodes, "resnet100", [image], [output], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), folder / "r100.onnx")
    card = {"kind": "recognizer", "file": "r100.onnx", "channels": "RGB", "mean": 127.5, "std": 127.5, "threshold": 0.9}
    (folder / "resnet100.json").write_text(json.dumps(card))
