"""Stop and go on: one file holds a run's weights and its step."""

import hashlib
import json
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from photoveil_models.catalogue import CARDS, WEIGHTS, name_for, weights_for


def save(path: Path, model: nn.Module, step: int) -> None:
    unfinished = path.with_suffix(".part")
    save_file({k: v.contiguous() for k, v in model.state_dict().items()}, unfinished, {"step": str(step)})
    unfinished.replace(path)


def save_and_print(path: Path, model: nn.Module, step: int, recent: dict[str, list[Tensor]]) -> None:
    """With the mean of each loss since the last time, which it forgets."""
    save(path, model, step)
    means = ", ".join(f"{name} {torch.stack(values).mean():.3g}" for name, values in recent.items())
    print(f"step {step}: {means}; {time.process_time() / 60:.1f} CPU minutes", flush=True)
    recent.clear()


def resume(path: Path, model: nn.Module) -> int:
    if not path.exists():
        return 0
    model.load_state_dict(load_file(path))
    with safe_open(path, "pt") as file:
        return int(file.metadata()["step"])


def _narrow(values: Tensor) -> Tensor:
    return (values if values.ndim < 2 else values.half() if values.is_floating_point() else values.short()).contiguous()


def ship(role: str, model: nn.Module | dict[str, Tensor]) -> None:
    """Write a finished model into the package, with its large arrays in 16 bits."""
    weights = (
        model if isinstance(model, dict) else {key: _narrow(each.cpu()) for key, each in model.state_dict().items()}
    )
    save_file(weights, weights_for(role), {"version": "1"})
    update_card(name_for(role))


def update_card(name: str, **fields: object) -> None:
    """After a built-in model's file was written anew."""
    card = json.loads((CARDS / f"{name}.json").read_text()) | fields
    card["sha256"] = hashlib.sha256((WEIGHTS / card["file"]).read_bytes()).hexdigest()
    (CARDS / f"{name}.json").write_text(json.dumps(card, indent=2) + "\n")


def rate_share(step: int, steps: int) -> float:
    """Warm up, hold, then fall to zero over the last 40%: a run can be lengthened while it holds."""
    return min((step + 1) / 40, 1, (steps - step) / (0.4 * steps))
