"""Stop and go on: one file holds a run's weights and its step."""

from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from photoveil_models.catalogue import weights_for


def save(path: Path, model: nn.Module, step: int) -> None:
    unfinished = path.with_suffix(".part")
    save_file({k: v.contiguous() for k, v in model.state_dict().items()}, unfinished, {"step": str(step)})
    unfinished.replace(path)


def resume(path: Path, model: nn.Module) -> int:
    if not path.exists():
        return 0
    model.load_state_dict(load_file(path))
    with safe_open(path, "pt") as file:
        return int(file.metadata()["step"])


def _narrow(values: Tensor) -> Tensor:
    return (values if values.ndim < 2 else values.half() if values.is_floating_point() else values.short()).contiguous()


def ship(name: str, model: nn.Module, **metadata: str) -> None:
    """Write a finished model into the package, with its large arrays in 16 bits."""
    weights = {key: _narrow(values.cpu()) for key, values in model.state_dict().items()}
    save_file(weights, weights_for(name), {"version": "1", **metadata})


def rate_share(step: int, steps: int) -> float:
    """Warm up, hold, then fall to zero over the last 40%: a run can be lengthened while it holds."""
    return min((step + 1) / 40, 1, (steps - step) / (0.4 * steps))
