"""What the page's folder picker shows."""

import os
import string
import sys
from pathlib import Path
from typing import Any

import platformdirs

from photoveil_daemon.errors import DaemonError


def directories_in(path: Path) -> dict[str, Any]:
    if not path.is_dir():
        raise DaemonError("not_found", f"{path} is not a folder.")
    inside = sorted((each for each in path.iterdir() if not each.name.startswith(".")), key=lambda p: p.name.casefold())
    return {
        "path": str(path),
        "parent": str(path.parent) if path.parent != path else None,
        "directories": _listed(inside),
        "places": _listed(_places()),
    }


def _places() -> list[Path]:
    own = (platformdirs.user_pictures_path(), platformdirs.user_downloads_path(), platformdirs.user_desktop_path())
    if sys.platform == "win32":
        drives = [Path(f"{letter}:/") for letter in string.ascii_uppercase]
    else:
        drives = [Path(mounts) for mounts in ("/Volumes", "/media", "/run/media", "/mnt")]
    return list(dict.fromkeys([Path.home(), *own, *drives]))


def _listed(paths: list[Path]) -> list[dict[str, str]]:
    return [{"name": path.name or str(path), "path": str(path)} for path in paths if os.path.isdir(path)]  # noqa: PTH112
