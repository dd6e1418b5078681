"""A net's loss and its gradient as one CUDA graph. Launching its kernels one by one takes longer than running them."""

import logging
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

Pass = Callable[[], tuple[Tensor, Tensor]]
"""Reads the static inputs, and gives each row's loss and gradient. A replay overwrites what the last one gave."""

BATCHES = (2, 4, 8, 16)
"""A graph has one shape and keeps its memory, so a batch is padded to one of these, or split."""

log = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()  # Static inputs are shared, and a process can capture only one graph at once.


def _cuda_graph(run: Pass, device: torch.device) -> Pass:
    stream, graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream(device))
    try:
        # A failed capture may leave its stream current; this outer context puts the caller's back.
        with torch.cuda.stream(stream), torch.autograd.set_multithreading_enabled(False):
            for _ in range(3):  # cuDNN and cuBLAS set themselves up on first use, which a capture forbids.
                run()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):  # Other photos go on.
                outputs = run()
    finally:
        torch.cuda.current_stream(device).wait_stream(stream)

    def replay() -> tuple[Tensor, Tensor]:
        graph.replay()
        return outputs

    return replay


RECORDERS: dict[str, Callable[[Pass, torch.device], Pass]] = {"cuda": _cuda_graph}
"""By type of device. On any other, a loss runs as it is."""


class PrecomputedGradient(torch.autograd.Function):
    """Losses whose gradient has been taken already."""

    @staticmethod
    def forward(ctx: Any, _images: Tensor, losses: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return losses.clone()

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * weights.view(-1, 1, 1, 1), None, None


class Replayed:
    """Stands for `loss(images, *constants)`: one value a row, which depends on that row of each argument alone.

    Only `images` gets a gradient. `loss` draws no random numbers, and any other tensor that it reads never changes.
    """

    def __init__(self, loss: Callable[..., Tensor]) -> None:
        self._loss = loss
        self._graphs: dict[Hashable, tuple[list[Tensor], Pass]] = {}

    def __call__(self, images: Tensor, *constants: Tensor) -> Tensor:
        if images.device.type not in RECORDERS or not (images.requires_grad and torch.is_grad_enabled()):
            return self._loss(images, *constants)
        batches = zip(*(tensor.detach().split(BATCHES[-1]) for tensor in (images, *constants)), strict=True)
        with _one_at_a_time:
            losses, gradients = zip(*map(self._run, batches), strict=True)
        return PrecomputedGradient.apply(images, torch.cat(losses), torch.cat(gradients))

    def _run(self, batch: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        rows = len(batch[0])
        size = next(size for size in BATCHES if size >= rows)
        key = (size, *((tensor.shape[1:], tensor.dtype, tensor.device) for tensor in batch))
        if key not in self._graphs:
            self._graphs[key] = self._record([tensor.new_zeros(size, *tensor.shape[1:]) for tensor in batch])
        inputs, replay = self._graphs[key]
        for static, tensor in zip(inputs, batch, strict=True):
            static[:rows] = tensor
        losses, gradient = replay()
        return losses[:rows].clone(), gradient[:rows].clone()

    def _record(self, inputs: list[Tensor]) -> tuple[list[Tensor], Pass]:
        @torch.enable_grad()
        def run() -> tuple[Tensor, Tensor]:
            images = inputs[0].detach().requires_grad_()
            losses = self._loss(images, *inputs[1:])
            return losses.detach(), torch.autograd.grad(losses.sum(), images)[0]

        try:
            return inputs, RECORDERS[inputs[0].device.type](run, inputs[0].device)
        except RuntimeError as error:  # Such as a foreign net that waits for the device, or no memory for a graph.
            log.warning("A net runs without a CUDA graph, and so more slowly: %s", error)
            return inputs, run
