"""What the pipeline calls: load the hash models, and hide a frame."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from photoveil.errors import PhotoveilError
from photoveil.hiding.canvas import make_canvas
from photoveil.hiding.search import EFFORTS, Search
from photoveil.options import Strength
from photoveil_models import hub
from photoveil_models.downloads import download
from photoveil_models.errors import ModelError
from photoveil_models.hash_models import HELD_OUT, IN_LOSS, HashModel, Partner, load_hash_model, load_partner
from photoveil_models.hub import HubError
from photoveil_models.search_models import SEARCH


class HidingUnavailable(Exception):
    """The message tells the user why, and what to do."""


class Hider:
    def __init__(self, in_loss: HashModel, partner: Partner | None, held_out: HashModel | None) -> None:
        self.in_loss, self.partner, self.held_out = in_loss, partner, held_out

    @torch.no_grad()
    def change(
        self,
        pixels: np.ndarray,
        spare: np.ndarray | None,
        *,
        strength: Strength,
        seed: int | None,
        original: np.ndarray | None = None,
    ) -> torch.Tensor:
        """For H x W x 3 bytes, 3 x h x w grey levels to stretch over them. It is zero where `spare` (0..1) is 1.

        `original` is the photo before its faces were changed, whose code is the one to get away from.
        """
        effort, device = EFFORTS[strength], self.in_loss.head.weight.device
        canvas = make_canvas(pixels, spare, gain=effort.gain, most=effort.most, device=device)
        search = Search(self.in_loss, pixels, pixels if original is None else original, canvas, effort)
        return search.run(self.partner, seed)


def fetch_backbones(progress: Callable[[float], None]) -> None:
    """Loading would fetch them too, but unseen. It is what reports a failure."""
    missing = [model for model in SEARCH if hub.on_demand and model.state() == "missing"]
    total = sum(model.bytes for model in missing)
    with suppress(ModelError):
        download(missing, Path(), lambda count: progress(min(1, count / total)))


def load_hider(index: Path | None, device: torch.device) -> Hider:
    """Cached, until the index file changes or another backbone arrives."""
    present = tuple(model.state() for model in SEARCH)
    try:
        return _load(index, device, index.stat().st_mtime_ns if index and index.exists() else None, present)
    except HubError as error:
        raise HidingUnavailable(f"Hiding from image search needs a model. {error}") from error
    except ModelError as error:
        raise PhotoveilError("bad_model", str(error)) from error


@lru_cache(maxsize=1)
def _load(index: Path | None, device: torch.device, *_versions: object) -> Hider:
    in_loss, partner, held_out = load_hash_model(IN_LOSS, index, device), None, None
    with suppress(HubError):  # Hiding works without it, and carries over less.
        partner = load_partner(device)
    with suppress(HubError):  # The report then lacks its figures.
        held_out = load_hash_model(HELD_OUT, index, device)
    return Hider(in_loss, partner, held_out)
