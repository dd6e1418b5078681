"""MTCNN's three nets, with facenet-pytorch's weights. Importing that package would add 2 s to every start."""

import hashlib
import io
from importlib.metadata import distribution
from pathlib import Path

import torch
from torch import Tensor, nn

from photoveil_models.errors import ModelError
from photoveil_models.recognisers import frozen

# Each convolution's width, kernel and pooling window; the dense layer; the outputs; and the file's hash.
# The first widths are 10 and 28 in the files. Filled up with zeros to a multiple of 8, they run twice as fast.
_STAGES = {
    "pnet": (
        ((16, 3, 2), (16, 3, 0), (32, 3, 0)),
        None,
        6,
        "a2a71925e0b9996a42f63e47efc1ca19043e69558b5c523b978d611dfae49c8f",
    ),
    "rnet": (
        ((32, 3, 3), (48, 3, 3), (64, 2, 0)),
        (576, 128),
        6,
        "bbb937de72efc9ef83b186c49f5f558467a1d7e3453a8ece0d71a886633f6a86",
    ),
    "onet": (
        ((32, 3, 3), (64, 3, 3), (64, 3, 2), (128, 2, 0)),
        (1152, 256),
        16,
        "165bfbe42940416ccfb977545cf0e976d5bf321f67083ae2aaaa5c764280118d",
    ),
}


class _ByColumns(nn.Module):
    """Flattens in the order that the dense layers were trained on."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 3, 2, 1).flatten(1)


def load_stage(name: str, device: torch.device) -> nn.Module:
    """Its channels are the logits of no face and of a face, four shifts of the box and, for `onet`, five x and y."""
    convolutions, dense, outputs, sha256 = _STAGES[name]
    data = Path(str(distribution("facenet-pytorch").locate_file(f"facenet_pytorch/data/{name}.pt"))).read_bytes()
    # These files predate the format that torch can load safely, so only the very bytes that we know are unpickled.
    if hashlib.sha256(data).hexdigest() != sha256:
        raise ModelError(f"The face detector's {name}.pt is damaged. Install facenet-pytorch 2.5.3 again.")
    stored = torch.load(io.BytesIO(data), weights_only=False)

    net, inputs = nn.Sequential(), 3
    for width, kernel, window in convolutions:
        net.extend([nn.Conv2d(inputs, width, kernel), nn.PReLU(width)])
        net.extend([nn.MaxPool2d(window, 2, ceil_mode=True)] if window else [])
        inputs = width
    if dense:
        net.extend([_ByColumns(), nn.Linear(*dense), nn.PReLU(dense[1])])
    net.append(nn.Linear(dense[1], outputs) if dense else nn.Conv2d(inputs, outputs, 1))

    heads = [key for key in stored if "_" in key]  # one for each kind of output, which are one layer here
    values = [value for key, value in stored.items() if key not in heads]
    values += [torch.cat([stored[key] for key in heads if key.endswith(part)]) for part in ("weight", "bias")]
    for weights, value in zip(frozen(net, device).parameters(), values, strict=True):
        weights.zero_()[tuple(map(slice, value.shape))] = value
    return net
