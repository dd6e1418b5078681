"""Telling a folder that a sync client uploads, where an original is gone before it can be replaced."""

import os
import re
from pathlib import Path

_NAMES = {
    "Dropbox": r"Dropbox( \(.+\)|-.+)?|.+ Dropbox",
    "OneDrive": r"OneDrive( - .+|-.+)?",
    "iCloud": r"iCloud ?(Drive|Photos)|Mobile Documents",
    "Google Drive": r"Google ?Drive(-.+)?|My Drive",
    "Nextcloud": r"Nextcloud|ownCloud",
    "a cloud drive": r"CloudStorage",
}
_MARKERS = {"Dropbox": ".dropbox.cache", "Syncthing": ".stfolder", "Nextcloud": ".nextcloudsync.log"}


def sync_service(folder: Path) -> str | None:
    home = Path.home()
    for place in (folder, *folder.parents):
        for service, name in _NAMES.items():
            if re.fullmatch(name, place.name, re.IGNORECASE):
                return service
        for service, marker in _MARKERS.items():
            if os.path.lexists(place / marker):
                return service
        if str(place) == os.environ.get("ONEDRIVE"):
            return "OneDrive"
        in_icloud = home / "Library/Mobile Documents/com~apple~CloudDocs" / place.name
        if place in (home / "Desktop", home / "Documents") and os.path.lexists(in_icloud):
            return "iCloud"
    return None


def inbox_for(folder: Path) -> Path:
    """A place outside the synced `folder`, to watch in its stead."""
    return Path.home() / "Photoveil inbox" / folder.name
