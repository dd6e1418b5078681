"""The models that this installation has or could have, without loading any."""

from dataclasses import dataclass
from pathlib import Path

from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Settings
from photoveil_models.cards import BackboneCard, Card, DetectorCard, read_cards
from photoveil_models.catalogue import WEIGHTS, built_in
from photoveil_models.downloads import State, backbone_files, pack_files
from photoveil_models.errors import ModelError


@dataclass(frozen=True)
class ListedModel:
    name: str
    role: str
    source: str
    licence: str
    bytes: int
    state: State


def _role(card: Card) -> str:
    if isinstance(card, BackboneCard):
        return "search" if card.role == "held_out" else "hide"
    return "detect" if isinstance(card, DetectorCard) else card.role


def _in_folder(name: str, card: Card, folder: Path, source: str, hashed: bool) -> ListedModel:
    path = folder / card.file
    state: State = "ready" if path.is_file() else "missing"
    size = path.stat().st_size if state == "ready" else 0
    if hashed and state == "ready":
        try:
            card.read(folder)
        except ModelError:
            state = "damaged"
    return ListedModel(name, _role(card), source, card.licence or "", size, state)


def list_models(home: Home, settings: Settings, *, hashed: bool = False) -> list[ListedModel]:
    """With `hashed`, every file that has a pinned hash is read and compared with it."""
    models = [_in_folder(name, card, WEIGHTS, "built in", hashed) for name, card in built_in().items()]
    for source, files in ("pack", pack_files(home.pack)), ("hub", backbone_files()):
        for file in files:
            licence, state = file.card.licence or "", file.state(hashed=hashed)
            models.append(ListedModel(file.name, _role(file.card), source, licence, file.bytes, state))
    if folder := settings.models:
        models += [_in_folder(name, card, folder, "folder", hashed) for name, card in read_cards(folder).items()]
    return models
