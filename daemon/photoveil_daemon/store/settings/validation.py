"""Refuses new values of settings that cannot work. Stored ones still open: a drive or a card may be away for a day."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from yarl import URL

from photoveil.options import Options
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.settings import Settings
from photoveil_models.cards import read_cards
from photoveil_models.errors import ModelError


def check_sites(sites: Iterable[str]) -> None:
    for site in sites:
        if not can_match(site):
            raise DaemonError(
                "bad_settings",
                f"No site has the address “{unquote(site).removeprefix('https://')}”. "
                "Copy it from the browser's address bar, like https://www.example.com.",
                "sites",
            )


def can_match(origin: str) -> bool:
    """Whether a browser ever gives a page this origin."""
    if origin == "file://":
        return True
    url = URL(origin)
    if url.scheme not in ("http", "https") or url.raw_host in ("http", "https"):
        return False
    with suppress(ValueError):
        return str(ipaddress.ip_address(url.raw_host or "")) == url.raw_host
    # A browser reads a name that ends in a number as an address.
    return bool(re.fullmatch(r"([a-z0-9_-]+\.)*(?!\d+\.?$)[a-z0-9_-]+\.?", url.raw_host or ""))


def check_models(folder: Path) -> None:
    if not folder.is_dir():
        raise ModelError(f"There is no folder of models at {folder}.")
    for name, card in read_cards(folder).items():
        if not (folder / card.file).is_file():
            raise ModelError(f"The model {name} needs the file {card.file}, which is not in {folder}.")


def check_index(index: Path) -> None:
    from safetensors import SafetensorError, safe_open

    advice = "`photoveil index build` makes one, and `photoveil index reset` goes back to the built-in one."
    if not index.is_file():
        raise ModelError(f"There is no reference set at {index}. {advice}")
    try:
        safe_open(index, "np")
    except SafetensorError:
        raise ModelError(f"{index} is damaged, or is no reference set. {advice}") from None


def to_try(current: Settings, changed: Settings) -> dict[str, Any]:
    """Checks what takes no engine, and returns the new values that the engine must still be able to load."""
    check_sites(changed.sites.keys() - current.sites.keys())
    new = {
        name: value
        for name in ("device", "models", "index")
        if (value := getattr(changed, name)) != getattr(current, name)
    }
    for name, check in (("models", check_models), ("index", check_index)):
        try:
            if new.get(name):
                check(new[name])
        except ModelError as error:
            raise DaemonError("bad_settings", str(error), name) from None
    return {name: value for name, value in new.items() if value not in (None, "auto", "cpu")}


def load(name: str, value: Any) -> None:
    """Runs in the worker, and raises what a photo would meet."""
    if name == "index":
        from photoveil_models.hash_models import load_references

        load_references(value)
    else:
        from photoveil import Protector

        Protector(Options(retrieval="keep", **{name: value})).warm()
