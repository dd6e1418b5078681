"""Where the nets run, and in what precision."""

import torch

from photoveil.errors import PhotoveilError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        kind = {"cuda": "An NVIDIA graphics card", "mps": "Apple graphics"}.get(name.partition(":")[0], "That device")
        message = f"{kind} ({name}) cannot be used on this computer. Choose automatic (auto) or the processor (cpu)."
        raise PhotoveilError("bad_option", message) from error
    return device


def reduced_precision(device: torch.device) -> torch.autocast:
    """bfloat16 for a net's passes inside a search, on hardware that has it natively. Verdicts stay in float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, native, cache_enabled=False)  # A CUDA graph forbids the cache.
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, native)
