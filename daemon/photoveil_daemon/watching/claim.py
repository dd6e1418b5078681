"""One home to a folder. A home knows only its own outputs, so two would each cloak what the other made."""

import tempfile
from pathlib import Path

from filelock import FileLock, Timeout

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import digest


class Claim:
    """Its lock lies outside the folder, which stays as the user made it and can be unplugged."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = _lock_of(folder)

    def check(self) -> None:
        """Take the folder, unless another of this user's daemons watches it or a folder above it."""
        try:
            for lock in map(_lock_of, self._folder.parents):
                if Path(lock.lock_file).exists():
                    with lock:
                        pass
            if not self._lock.is_locked:
                self._lock.acquire()
        except Timeout:
            message = f"Another Photoveil is watching {self._folder}. Stop watching it in one of them."
            raise DaemonError("conflict", message) from None

    def release(self) -> None:
        self._lock.release(force=True)


def _lock_of(folder: Path) -> FileLock:
    name = digest(bytes(Path.home()) + bytes(folder))[:32]
    return FileLock(Path(tempfile.gettempdir(), f"photoveil-{name}.lock"), timeout=0.2, thread_local=False)
