"""Which models a run uses. They are loaded once a process."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import torch

from photoveil.errors import PhotoveilError
from photoveil.options import Options
from photoveil.report import ModelReport
from photoveil.runtime.device import choose_device
from photoveil_models.built_in import BUILT_IN_ROLES
from photoveil_models.cards import Card, DetectorCard, read_cards
from photoveil_models.detectors import Detector, Mtcnn, YuNet
from photoveil_models.errors import ModelError
from photoveil_models.recognisers import Recogniser, load_built_in, load_onnx


@dataclass(frozen=True)
class ModelSet:
    device: torch.device
    detector: Detector
    recognisers: tuple[Recogniser, ...]
    warnings: tuple[str, ...] = ()

    def in_role(self, role: str) -> tuple[Recogniser, ...]:
        return tuple(recogniser for recogniser in self.recognisers if recogniser.role == role)

    def report(self) -> tuple[ModelReport, ...]:
        return tuple(ModelReport(name=r.name, role=r.role, threshold=r.threshold) for r in self.recognisers)


@cache
def built_in(device: torch.device) -> ModelSet:
    return ModelSet(device, Mtcnn(device), tuple(load_built_in(name, device) for name in BUILT_IN_ROLES))


@lru_cache(maxsize=8)
def _load(name: str, card: Card, folder: Path, device: torch.device) -> Recogniser | YuNet:
    return YuNet(card, folder) if isinstance(card, DetectorCard) else load_onnx(name, card, folder, device)


def _with_folder(models: ModelSet, folder: Path, *, replacing: bool) -> ModelSet:
    loaded = [_load(name, card, folder, models.device) for name, card in read_cards(folder).items()]
    added = [model for model in loaded if isinstance(model, Recogniser)]
    replaced = {model.role for model in added} if replacing else set()
    kept = [model for model in models.recognisers if model.role not in replaced]
    detector = next((model for model in loaded if isinstance(model, YuNet)), models.detector)
    return ModelSet(models.device, detector, (*kept, *added), models.warnings)


def _with_pack(models: ModelSet, folder: Path) -> ModelSet:
    try:
        return _with_folder(models, folder, replacing=False)
    except ModelError as error:
        warning = f"The built-in models were used alone. {error} `photoveil models get` mends the pack."
        return replace(models, warnings=(warning,))


def load_models(options: Options) -> ModelSet:
    try:
        models = built_in(choose_device(options.device))
        if options.pack is not None:
            models = _with_pack(models, Path(options.pack))
        return models if options.models is None else _with_folder(models, Path(options.models), replacing=True)
    except ModelError as error:
        raise PhotoveilError("bad_model", str(error)) from error
