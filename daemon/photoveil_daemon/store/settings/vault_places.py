"""Where the vault is and has been, noted apart from the settings, so that losing those loses no original."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.stored import Damaged, read_stored


class Places(BaseModel):
    version: Literal[1] = 1
    now: Path | None = None
    """None is the home's own."""
    earlier: tuple[Path, ...] = ()


def load_places(home: Home) -> Places:
    advice = "It said where the vault was moved to. Run `photoveil vault move` with the vault's folder."
    return read_stored(home.vault_places, Places, advice) or Places()


def note_place(home: Home, vault: Path | None) -> None:
    try:
        places = load_places(home)
        if places.now == vault:
            return
    except Damaged:
        places = Places()
    earlier = sorted({str(place) for place in (*places.earlier, places.now) if place and place != vault})
    write_private(home.vault_places, json.dumps({"version": 1, "now": vault and str(vault), "earlier": earlier}))
