"""What the pipeline calls: load the hash models, and hide a frame."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from photoveil.errors import PhotoveilError
from photoveil.options import Strength
from photoveil.protections.hiding.canvas import make_canvas
from photoveil.protections.hiding.search import EFFORTS, Effort, Search
from photoveil_models import hub
from photoveil_models.backbones import TRANSFORMERS
from photoveil_models.downloads import download
from photoveil_models.errors import ModelError
from photoveil_models.hash_models import HELD_OUT, IN_LOSS, HashModel, Partner, load_hash_model, load_partner
from photoveil_models.hub import HubError
from photoveil_models.search_models import SEARCH

STEPS_ON_A_GPU = 25
"""Of the disguise, below `strong`."""


class HidingUnavailable(Exception):
    """The message tells the user why, and what to do."""


class Hider:
    def __init__(self, in_loss: HashModel, held_out: HashModel | None) -> None:
        self.in_loss, self.device = in_loss, in_loss.head.weight.device
        self.judges = (in_loss, held_out) if held_out else (in_loss,)
        self._partners: dict[str, Partner | None] = {}
        self._loading = threading.Lock()

    def _partner(self, name: str) -> Partner | None:
        """Loaded on first use. Hiding works without one, and carries over less."""
        with self._loading:
            if name not in self._partners:
                try:
                    self._partners[name] = load_partner(name, self.device)
                except HubError:
                    self._partners[name] = None
            return self._partners[name]

    def _effort(self, strength: Strength) -> Effort:
        """A GPU has the time for the transformers at any strength."""
        effort = EFFORTS[strength]
        if self.device.type == "cpu" or strength == "strong":
            return effort
        return replace(effort, turns=EFFORTS["strong"].turns[:STEPS_ON_A_GPU])

    def turns(self, strength: Strength) -> list[Partner]:
        """The backbone of each step of the disguise. Ours stands in for one that is missing."""
        return [self._partner(name) or self._ours for name in self._effort(strength).turns]

    @property
    def _ours(self) -> Partner:
        return self._partner(IN_LOSS) or Partner(IN_LOSS, self.in_loss.backbone, self.in_loss.head.class_features)

    def takes_one_core(self, strength: Strength) -> bool:
        """Whether more would gain it little, so that it is best done beside other work."""
        return not set(self._effort(strength).turns) & set(TRANSFORMERS)

    @torch.no_grad()
    def change(
        self,
        pixels: np.ndarray,
        spare: np.ndarray | None,
        *,
        strength: Strength,
        seed: int | None,
        original: np.ndarray | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> torch.Tensor:
        """For H x W x 3 bytes, 3 x h x w grey levels to stretch over them. It is zero where `spare` (0..1) is 1.

        `original` is the photo before its faces were changed, whose code is the one to get away from.
        """
        effort = self._effort(strength)
        canvas = make_canvas(pixels, spare, effort.limits, self.device)
        search = Search(self.in_loss, self._ours, pixels, pixels if original is None else original, canvas, effort)
        return search.run(self.turns(strength), seed, progress)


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
    in_loss, held_out = load_hash_model(IN_LOSS, index, device), None
    with suppress(HubError):  # The report then lacks its figures.
        held_out = load_hash_model(HELD_OUT, index, device)
    return Hider(in_loss, held_out)
