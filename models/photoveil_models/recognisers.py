"""Face recognisers, built in or from ONNX, behind one interface."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.built_in import BUILT_IN_ROLES, built_in_path
from photoveil_models.cards import RecogniserCard, Role
from photoveil_models.errors import ModelError
from photoveil_models.face_nets import FaceNet


@dataclass(frozen=True, eq=False)
class Recogniser:
    name: str
    role: Role
    threshold: float
    net: nn.Module
    size: int = 112
    zoom: float = 1

    def embed(self, faces: Tensor) -> Tensor:
        """N x 3 x size x size aligned RGB faces in 0..255 -> unit embeddings."""
        return F.normalize(self.net(faces.contiguous(memory_format=torch.channels_last)).flatten(1).float())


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


Net = TypeVar("Net", bound=nn.Module)


def frozen(net: Net, device: torch.device) -> Net:
    return net.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_built_in(architecture: str, device: torch.device) -> Recogniser:
    path = built_in_path(architecture)
    net = FaceNet(architecture)
    net.load_state_dict(load_file(path))
    with safe_open(path, "pt") as file:
        threshold = float(file.metadata()["threshold"])
    return Recogniser(f"photoveil-{architecture}", BUILT_IN_ROLES[architecture], threshold, frozen(net.fused(), device))


def load_onnx(name: str, card: RecogniserCard, folder: Path, device: torch.device) -> Recogniser:
    # Imported here, as they take a second that the built-in models need not wait for.
    import onnx
    import onnx2torch
    from torch.fx.experimental.optimization import fuse

    warnings.filterwarnings("ignore", module="onnx2torch")
    data = card.read(folder)
    role = card.role_on_gpu if card.role_on_gpu and device.type == "cuda" else card.role
    try:
        graph = onnx2torch.convert(onnx.load_from_string(data)).eval()
        net = nn.Sequential(_Normalise(card), cast(nn.Module, fuse(graph, inplace=True, no_trace=True)))
        recogniser = Recogniser(name, role, card.threshold, frozen(net, device), card.size, card.zoom)
        if len(recogniser.embed(torch.zeros(2, 3, card.size, card.size, device=device))) != 2:
            raise ValueError("it takes only one face at a time")
    except Exception as error:  # A foreign graph can fail in the parser, the converter or any operator.
        raise ModelError(f"{folder / card.file} does not run as its card describes: {error}") from error
    return recogniser
