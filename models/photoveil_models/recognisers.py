"""Face recognisers, built in or from ONNX, behind one interface."""

import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.built_in import BUILT_IN_ROLES, built_in_path
from photoveil_models.cards import RecogniserCard, Role
from photoveil_models.errors import ModelError
from photoveil_models.face_nets import FaceNet, Net, Student, build, fused

if TYPE_CHECKING:
    from photoveil_models.face_graphs import FaceGraphs


@dataclass(frozen=True, eq=False)
class Recogniser:
    name: str
    role: Role
    threshold: float
    net: nn.Module
    size: int = 112
    zoom: float = 1
    graphs: "FaceGraphs | None" = None
    """The same net, quicker."""

    def raw(self, faces: Tensor) -> Tensor:
        """N x 3 x size x size aligned RGB faces in 0..255 -> embeddings, not normalised."""
        if self.graphs and not (faces.requires_grad and torch.is_grad_enabled()):
            return self.graphs.raw(faces)
        return self.net(faces.contiguous(memory_format=torch.channels_last)).flatten(1).float()

    def embed(self, faces: Tensor) -> Tensor:
        return F.normalize(self.raw(faces))


class _Normalise(nn.Module):
    order: Tensor
    mean: Tensor
    std: Tensor

    def __init__(self, card: RecogniserCard) -> None:
        super().__init__()
        self.register_buffer("order", torch.tensor(["RGB".index(channel) for channel in card.channels]))
        self.register_buffer("mean", torch.tensor(card.mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(card.std).view(-1, 1, 1))

    def forward(self, faces: Tensor) -> Tensor:
        return ((faces[:, self.order] - self.mean) / self.std).contiguous(memory_format=torch.channels_last)


def frozen(net: Net, device: torch.device) -> Net:
    return net.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def built_in_net(architecture: str, device: torch.device) -> FaceNet | Student:
    net = build(architecture)
    net.load_state_dict(load_file(built_in_path(architecture)))
    return frozen(fused(net), device)


def load_built_in(architecture: str, device: torch.device) -> Recogniser:
    net = built_in_net(architecture, device)
    with safe_open(built_in_path(architecture), "pt") as file:
        threshold = float(file.metadata()["threshold"])
    recogniser = Recogniser(f"photoveil-{architecture}", BUILT_IN_ROLES[architecture], threshold, net)
    if device.type != "cpu":
        return recogniser
    from photoveil_models.face_graphs import FaceGraphs  # Importing onnx takes most of a second.

    return replace(recogniser, graphs=FaceGraphs(net))


def _converted(data: bytes) -> nn.Module:
    # Imported here, as they take seconds that the built-in models need not wait for.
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


def load_onnx(name: str, card: RecogniserCard, folder: Path, device: torch.device) -> Recogniser:
    data = card.read(folder)
    role = card.role_on_gpu if card.role_on_gpu and device.type == "cuda" else card.role
    try:
        net = nn.Sequential(_Normalise(card), _converted(data))
        recogniser = Recogniser(name, role, card.threshold, frozen(net, device), card.size, card.zoom)
        if len(recogniser.embed(torch.zeros(2, 3, card.size, card.size, device=device))) != 2:
            raise ValueError("it takes only one face at a time")
    except Exception as error:  # A foreign graph can fail in the parser, the converter or any operator.
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            raise
        raise ModelError(f"{folder / card.file} does not run as its card describes: {error}") from error
    return recogniser
