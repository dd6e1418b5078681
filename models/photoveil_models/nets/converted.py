"""Any recogniser as PyTorch layers: for its gradient where its card has no graph of that, and for a GPU."""

import tempfile
import warnings
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from photoveil_models.errors import ModelError
from photoveil_models.nets.face import frozen
from photoveil_models.recognisers import Recogniser


class _Layers(nn.Module):
    """As `Recogniser.raw`."""

    order: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, recogniser: Recogniser) -> None:
        super().__init__()
        self.register_buffer("order", torch.tensor(recogniser.channel_order))
        self.register_buffer("mean", torch.tensor(recogniser.card.mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(recogniser.card.std).view(-1, 1, 1))
        self.net = _converted(recogniser.card.read(recogniser.folder))

    def forward(self, faces: Tensor) -> Tensor:
        inputs = ((faces[:, self.order] - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        return self.net(inputs).flatten(1).float()


def _converted(data: bytes) -> nn.Module:
    # Imported here, as they take seconds that the built-in models on a CPU need not wait for.
    import onnx
    import onnx2torch
    import onnxruntime

    warnings.filterwarnings("ignore", module="onnx2torch")
    model = onnx.load_from_string(data)
    weights = {initializer.name for initializer in model.graph.initializer}
    (image,) = (value for value in model.graph.input if value.name not in weights)
    image.type.tensor_type.shape.dim[0].dim_param = "faces"
    graph = onnx.helper.make_graph(model.graph.node, "faces", [image], model.graph.output, model.graph.initializer)
    model.graph.CopyFrom(graph)
    model.ir_version = max(model.ir_version, 4)  # from which weights need not be listed as inputs
    # ONNX Runtime folds constants, which onnx2torch cannot take as weights, and fuses the batch norms.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "fused.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        model = onnx.load(options.optimized_model_filepath)
    for node in model.graph.node:
        while node.input and not node.input[-1]:  # onnx2torch takes a blank optional input for a name
            node.input.pop()
    return onnx2torch.convert(model)


@lru_cache(maxsize=12)
def layers_of(recogniser: Recogniser, device: torch.device) -> nn.Module:
    try:
        net, size = frozen(_Layers(recogniser), device), recogniser.card.size
        if len(net(torch.zeros(2, 3, size, size, device=device))) != 2:
            raise ValueError("it takes only one face at a time")
    except Exception as error:  # A foreign graph can fail in the parser, the converter or any operator.
        if isinstance(error, MemoryError | ModelError) or "out of memory" in str(error):
            raise
        raise recogniser.does_not_run(error) from error
    return net
