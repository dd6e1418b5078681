"""One home to a folder. A home knows only its own outputs, so two would each cloak what the other made."""

import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import digest

_SECONDS_FOR_A_LOOK = 0.2
"""Another daemon holds a lock for a moment when it only looks whether that is free."""


class Claim:
    """Its lock lies outside the folder, which stays as the user made it and can be unplugged."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = FileLock(_place_of(folder), timeout=_SECONDS_FOR_A_LOOK, thread_local=False)
        self._above = [_place_of(parent) for parent in folder.parents]
        self._released = False

    def check(self) -> None:
        """Take the folder, unless another of this user's daemons watches it or a folder above it."""
        try:
            for place in filter(Path.exists, self._above):
                with FileLock(place, timeout=_SECONDS_FOR_A_LOOK):
                    pass
            if not self._own.is_locked:
                self._own.acquire()
        except Timeout:
            message = f"Another Photoveil is watching {self._folder}. Stop watching it in one of them."
            raise DaemonError("conflict", message) from None
        if self._released:  # meanwhile, by another thread
            self.release()

    def release(self) -> None:
        self._released = True
        if self._own.is_locked:
            with suppress(OSError):
                Path(self._own.lock_file).unlink()
            self._own.release(force=True)


def _place_of(folder: Path) -> Path:
    return Path(tempfile.gettempdir(), f"photoveil-{digest(bytes(Path.home()) + bytes(folder))[:32]}.lock")
