"""Which models a run uses. They are loaded once a process."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import torch

from photoveil.errors import PhotoveilError
from photoveil.options import Options
from photoveil.report import ModelReport
from photoveil.runtime.device import choose_device
from photoveil.runtime.parallel import cores
from photoveil_models import catalogue
from photoveil_models.built_in import BUILT_IN_ROLES
from photoveil_models.cards import Card, DetectorCard, card_paths, read_card, read_cards
from photoveil_models.detectors import Detector, load_detector
from photoveil_models.errors import ModelError
from photoveil_models.recognisers import Recogniser, load_built_in, load_onnx

Loaded = Recogniser | Detector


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
    (card,) = (card for card in catalogue.built_in().values() if isinstance(card, DetectorCard))
    detector = load_detector(card, catalogue.WEIGHTS)
    return ModelSet(device, detector, tuple(load_built_in(name, device) for name in BUILT_IN_ROLES))


@lru_cache(maxsize=8)
def _attempt(name: str, card: Card, folder: Path, device: torch.device, _modified: int | None) -> Loaded | str:
    """The model, or why it cannot be had. Finding that out takes as long as loading it, so it is kept as well."""
    try:
        if isinstance(card, DetectorCard):
            return load_detector(card, folder, cores())
        return load_onnx(name, card, folder, device)
    except ModelError as error:
        return str(error)


def _load(name: str, card: Card, folder: Path, device: torch.device) -> Loaded:
    file = folder / card.file
    model = _attempt(name, card, folder, device, file.stat().st_ctime_ns if file.exists() else None)
    if isinstance(model, str):
        raise ModelError(model)
    return model


def _joined(models: ModelSet, loaded: list[Loaded], *, replacing: bool) -> ModelSet:
    added = [model for model in loaded if isinstance(model, Recogniser)]
    replaced = {model.role for model in added} if replacing else set()
    kept = [model for model in models.recognisers if model.role not in replaced]
    detector = next((model for model in loaded if isinstance(model, Detector)), models.detector)
    return ModelSet(models.device, detector, (*kept, *added), models.warnings)


def _with_folder(models: ModelSet, folder: Path) -> ModelSet:
    loaded = [_load(name, card, folder, models.device) for name, card in read_cards(folder).items()]
    return _joined(models, loaded, replacing=True)


def _with_pack(models: ModelSet, folder: Path) -> ModelSet:
    loaded, problems = [], []
    for path in card_paths(folder):
        try:
            loaded.append(_load(path.stem, read_card(path), folder, models.device))
        except ModelError as error:
            problems.append(f"The model {path.stem} was left out. {error}")
    if not loaded and not problems:
        problems.append(f"The built-in models were used alone, as {folder} holds none.")
    warnings = tuple(f"{problem} `photoveil models get` mends the pack." for problem in problems)
    return replace(_joined(models, loaded, replacing=False), warnings=warnings)


def load_models(options: Options) -> ModelSet:
    try:
        models = built_in(choose_device(options.device))
        if options.pack is not None:
            models = _with_pack(models, Path(options.pack))
        return models if options.models is None else _with_folder(models, Path(options.models))
    except ModelError as error:
        raise PhotoveilError("bad_model", str(error)) from error
