"""What the pipeline calls: load the hash models, and hide a frame."""

import importlib
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from photoveil.errors import PhotoveilError
from photoveil.options import Strength
from photoveil.progress import Tick
from photoveil.protections.hiding.parameters import PARAMETERS, Parameters
from photoveil.protections.hiding.room import is_stretched_over, room_in
from photoveil_models.catalogue import backbone_for, backbones
from photoveil_models.downloads import backbone_files
from photoveil_models.errors import HubError, ModelError
from photoveil_models.hash_models import HashModel, load_hash_model

if TYPE_CHECKING:
    from photoveil.protections.hiding.loss_nets import LossNet, LossNets

STEPS_ON_A_GPU = 25
"""Of the disguise, below `strong`."""

_loading = threading.Lock()
"""Photos that are protected side by side would each load the models."""


class HidingUnavailable(Exception):
    """The message tells the user why, and what to do."""


class Hider:
    def __init__(self, in_loss: HashModel, held_out: HashModel | None, device: str) -> None:
        """The hash models run on the CPU. `device` is where the gradients are taken."""
        self.in_loss, self.device = in_loss, device
        self.judges = (in_loss, held_out) if held_out else (in_loss,)

    @cached_property
    def _nets(self) -> "LossNets":
        from photoveil.protections.hiding.loss_nets import LossNets

        return LossNets(self.in_loss, self.device)

    def _parameters(self, strength: Strength) -> Parameters:
        """A GPU has the time for the heavy backbones at any strength."""
        parameters = PARAMETERS[strength]
        if self.device == "cpu" or parameters.heavy_backbones:
            return parameters
        return replace(parameters, disguise_steps=STEPS_ON_A_GPU, heavy_backbones=True)

    def turns(self, strength: Strength) -> list["LossNet"]:
        """The backbone of each step of the disguise, loaded now if it is not yet."""
        parameters = self._parameters(strength)
        cards = backbones(heavy=parameters.heavy_backbones)
        order = sorted((turn, name) for name, card in cards.items() for turn in card.turns)
        return [self._nets.named(name) for _, name in islice(cycle(order), parameters.disguise_steps)]

    def takes_one_core(self, strength: Strength) -> bool:
        """Whether more cores would gain it little, so that it is best done beside other work."""
        return not self._parameters(strength).heavy_backbones

    def change(
        self,
        pixels: np.ndarray,
        spare: np.ndarray,
        *,
        strength: Strength,
        seed: int | None,
        unseen: bool = False,
        has_faces: bool = False,
        original: np.ndarray | None = None,
        progress: Tick = lambda _: None,
    ) -> np.ndarray:
        """For H x W x 3 bytes, 3 x h x w grey levels to stretch over them. It is zero where `spare` (0..1) is 1.

        It is also zero on people, and in a photo that `has_faces` on all that has the colour of skin. An `unseen`
        change never loosens its bounds. `original` is the photo before its faces were changed, whose code is the one to
        get away from.
        """
        from photoveil.protections.hiding.optimiser import Optimiser

        parameters = self._parameters(strength)
        parameters = parameters.unseen(stretched=is_stretched_over(pixels)) if unseen else parameters
        room = room_in(pixels, [spare, self._nets.people_in(pixels)], parameters.limits, spares_skin=has_faces)
        optimiser = Optimiser(self._nets, pixels, pixels if original is None else original, room, parameters)
        return optimiser.run(self.turns(strength), seed, progress)


def load_hider(index: Path | None, device: str, *, to_hide: bool = False) -> Hider:
    """Cached, until the index file changes or another backbone arrives.

    Measuring needs no PyTorch. With `to_hide`, it is an error that PyTorch cannot be loaded.
    """
    if to_hide:
        try:
            importlib.import_module("torch")
        except (ImportError, OSError) as error:
            message = "Hiding from image search needs PyTorch, which cannot be loaded. Install Photoveil again."
            raise HidingUnavailable(message) from error
    present = tuple(file.state() for file in backbone_files())
    try:
        with _loading:
            return _load(index, str(device), index.stat().st_mtime_ns if index and index.exists() else None, present)
    except HubError as error:
        raise HidingUnavailable(f"Hiding from image search needs a model. {error}") from error
    except ModelError as error:
        raise PhotoveilError("bad_model", str(error)) from error


@lru_cache(maxsize=1)
def _load(index: Path | None, device: str, *_versions: object) -> Hider:
    in_loss, held_out = load_hash_model(backbone_for("hash"), index), None
    with suppress(HubError):  # The report then lacks its figures.
        held_out = load_hash_model(backbone_for("held_out"), index)
    return Hider(in_loss, held_out, device)
