"""Which photos a folder held before it was watched. Kept apart from the database, to outlast its loss."""

import json
from collections.abc import Iterable
from pathlib import Path

from photoveil_daemon.files.replace import digest, write_private
from photoveil_daemon.store.home import Home
from photoveil_daemon.watching.records.store import File

VERSION = 1


class LeftAlone:
    """It knows them by size and date, which a rename keeps, and holds no names."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._path = home.left_alone / f"{digest(bytes(folder))[:32]}.json"

    def among(self, photos: Iterable[File]) -> list[File]:
        """All of them if there is no list, since nobody has then said yes to any."""
        listed = self._read()
        return [file for file in photos if listed is None or _key(file) in listed]

    def is_noted(self) -> bool:
        return self._read() is not None

    def began(self) -> float | None:
        """When the user said no to the photos that were there, if they did."""
        return self._path.stat().st_mtime if self._read() else None

    def add(self, files: Iterable[File]) -> None:
        self._write([*(self._read() or ()), *map(_key, files)])

    def note(self, files: Iterable[File]) -> None:
        self._write([_key(file) for file in files])

    def _write(self, keys: list[str]) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        write_private(self._path, json.dumps({"version": VERSION, "files": keys}))

    def drop(self) -> None:
        self._path.unlink(missing_ok=True)

    def _read(self) -> set[str] | None:
        try:
            stored = json.loads(self._path.read_bytes())
            return set(stored["files"]) if stored["version"] == VERSION else None
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None


def _key(file: File) -> str:
    return f"{file.size}:{file.modified_ns}"
