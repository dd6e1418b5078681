"""The models that this installation has or could have, without loading any."""

from dataclasses import dataclass

from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Settings
from photoveil_models.built_in import BUILT_IN_ROLES, built_in_path
from photoveil_models.cards import DetectorCard, read_cards
from photoveil_models.errors import ModelError
from photoveil_models.pack import PACK, State
from photoveil_models.search_models import SEARCH


@dataclass(frozen=True)
class Listed:
    name: str
    role: str
    source: str
    licence: str
    bytes: int
    state: State


def list_models(home: Home, settings: Settings, *, hashed: bool = False) -> list[Listed]:
    """With `hashed`, every file that has a pinned hash is read and compared with it."""
    models = [
        Listed(f"photoveil-{name}", role, "built in", "non-commercial", built_in_path(name).stat().st_size, "ready")
        for name, role in BUILT_IN_ROLES.items()
    ]
    for model in PACK:
        role, state = str(model.card.get("role", "detect")), model.state(home.pack, hashed=hashed)
        models.append(Listed(model.name, role, "pack", model.licence, model.bytes, state))
    models += [Listed(m.name, m.role, "hub", m.licence, m.bytes, m.state(hashed=hashed)) for m in SEARCH]
    for name, card in read_cards(settings.models).items() if settings.models else ():
        assert settings.models
        path = settings.models / card.file
        size, state = (path.stat().st_size, "ready") if path.is_file() else (0, "missing")
        if hashed and size:
            try:
                card.read(settings.models)
            except ModelError:
                state = "damaged"
        models.append(
            Listed(name, "detect" if isinstance(card, DetectorCard) else card.role, "folder", "", size, state)
        )
    return models
