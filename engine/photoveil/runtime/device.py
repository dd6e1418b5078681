"""Where the nets run, and in what precision. What a GPU fails at is done again on the CPU."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch

from photoveil.errors import PhotoveilError
from photoveil.progress import Progress
from photoveil.runtime import parallel
from photoveil.runtime.gpu_fault import GpuFault, gpu
from photoveil.runtime.self_test import agrees_with_the_cpu

T = TypeVar("T")

CPU = torch.device("cpu")
THREAD_SAFE = ("cpu", "cuda")
"""Two threads on Apple's GPU kill the process (pytorch#197805), and nothing is known of other devices."""

log = logging.getLogger(__name__)
_one_thread, _testing = threading.RLock(), threading.Lock()
_proven = {CPU}


class Interrupted(BaseException):
    """Carries what the caller's own callback raised past `on_device`, which must not take it for a GPU's fault."""


def _is_there(device: torch.device) -> bool:
    """Asked without touching it."""
    try:
        backend = torch.get_device_module(device)
    except RuntimeError:
        return False
    return backend.is_available() and (device.index or 0) < backend.device_count()


def _named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        if _is_there(device := torch.device(name)):
            return device
    except RuntimeError:
        pass
    kind = {"cuda": "An NVIDIA graphics card", "mps": "Apple graphics"}.get(name.partition(":")[0], "That device")
    message = f"{kind} ({name}) cannot be used on this computer. Choose automatic (auto) or the processor (cpu)."
    raise PhotoveilError("bad_option", message)


def _turn_on(device: torch.device) -> AbstractContextManager[object]:
    return nullcontext() if device.type in THREAD_SAFE else _one_thread


def _fault_of(device: torch.device, error: Exception) -> GpuFault:
    log.warning("%s failed", device, exc_info=error)
    if "out of memory" in str(error) or "ALLOC_FAILED" in str(error):
        return GpuFault.of(str(device), "ran out of memory", memory=True)
    cause = next(iter(str(error).splitlines()), type(error).__name__)[:200].rstrip(".")
    return GpuFault.of(str(device), f"failed ({cause})")


def _test(device: torch.device) -> None:
    try:
        if agrees_with_the_cpu(device, reduced_precision(device)):
            _proven.add(device)
        else:
            gpu.set_aside(GpuFault.of(str(device), "gave wrong results in its self-test"))
    except Exception as error:
        gpu.set_aside(_fault_of(device, error))


def choose_device(name: str) -> torch.device:
    """The one named, once it has passed its self-test and for as long as it has not failed; else the CPU."""
    device = _named(name)
    if device.type == "cpu" or gpu.message:
        return CPU
    gpu.on_use(str(device))
    if device.type not in THREAD_SAFE:
        parallel.one_thread_only.set()
    with _turn_on(device), _testing:
        if device not in _proven and not gpu.message:
            _test(device)
    return CPU if gpu.message else device


def on_device(name: str, work: Callable[[str], T]) -> T:
    """`work(device)`. The GPU is to blame only for what the CPU can then do, and otherwise the CPU's error counts."""
    device = choose_device(name)
    try:
        if device == CPU:
            return work("cpu")
        try:
            with _turn_on(device):
                return work(str(device))
        except Exception as error:
            if isinstance(error, PhotoveilError) and error.code not in ("bad_model", "out_of_memory"):
                raise
            fault = _fault_of(device, error)
        result = work("cpu")
    except Interrupted as interrupted:
        raise interrupted.args[0] from interrupted.args[0].__cause__
    gpu.set_aside(fault)
    return result


def passing_through(progress: Progress) -> Progress:
    """For use inside `on_device`."""

    def tell(stage: str, share: float) -> None:
        try:
            progress(stage, share)
        except Exception as error:
            raise Interrupted(error) from None

    return tell


def reduced_precision(device: torch.device) -> torch.autocast:
    """bfloat16 for a net's forward pass in an optimiser, on hardware that has it natively. Verdicts stay in float32.

    Take the gradient outside it: CUDA's rules would cast a hand-written backward pass, and mix its types.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, native, cache_enabled=False)  # A CUDA graph forbids the cache.
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, native)
