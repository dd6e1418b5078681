"""The instant cloak: from a probe's gradient to noise, on this machine or on the far side of the split."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from photoveil.optimize.descent import unit
from photoveil_models.nets.instant import SHAPE, load_instant

_LEVELS = 8
"""On the wire each value is one signed byte, in eighths of the root mean square."""

_net = cache(load_instant)


def _packed(planes: Tensor) -> bytes:
    return (unit(planes) * _LEVELS).round().clamp(-127, 127).to("cpu", torch.int8).numpy().tobytes()


def _unpacked(data: bytes, device: torch.device) -> Tensor:
    if len(data) % math.prod(SHAPE):
        raise ValueError(f"A gradient is {math.prod(SHAPE)} bytes a face.")
    return torch.tensor(np.frombuffer(data, np.int8).reshape(-1, *SHAPE), device=device) / _LEVELS


@torch.no_grad()
def enhance(gradient: Tensor) -> Tensor:
    return _net(gradient.device)(unit(gradient))


def answer(request: bytes, device: torch.device) -> bytes:
    """The strong machine's side. An empty request, which tests the connection, gets an empty answer."""
    return request and _packed(enhance(_unpacked(request, device)))


def enhance_remotely(gradient: Tensor, split: Callable[[bytes], bytes]) -> Tensor:
    request = _packed(gradient)
    reply = split(request)
    if len(reply) != len(request):
        raise OSError("its answer has the wrong size")
    return _unpacked(reply, gradient.device)
