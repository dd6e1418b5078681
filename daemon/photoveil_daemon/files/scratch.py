"""Where a video lies while it is worked on. Nothing there outlasts its job for long, however that ends."""

import errno
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock


class Scratch:
    """One job's private folder below `root`, made on first use. Its lock tells others that the job is alive."""

    def __init__(self, root: Path) -> None:
        self._folder = root / secrets.token_hex(12)
        self._lock: FileLock | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def used(self) -> bool:
        return self._lock is not None

    def new(self, size: int = 0) -> Path:
        """A free name, if there is room for `size` bytes."""
        if not self._lock:
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            sweep_scratch(self._folder.parent)
            self._lock = _lock_of(self._folder)
            self._lock.acquire()
            self._folder.mkdir(mode=0o700)
        check_room(self._folder.parent, size)
        return self._folder / secrets.token_hex(8)

    def close(self) -> None:
        if self._lock:
            _remove(self._folder, self._lock)
            self._lock = None


def sweep_scratch(root: Path, patience: float = 0) -> None:
    """Delete what killed jobs left. `patience` is the seconds that a dying process gets to let go of its lock."""
    for folder in {entry.with_suffix("") for entry in root.glob("[0-9a-f]" * 24 + "*")}:
        with suppress(OSError):  # a lock's timeout is one
            lock = _lock_of(folder)
            lock.acquire(timeout=patience)
            _remove(folder, lock)


def check_room(place: Path, size: int) -> None:
    place = next(folder for folder in (place, *place.parents) if folder.exists() or folder == folder.parent)
    if not os.access(place, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(place))
    disk = shutil.disk_usage(place)
    if disk.total and disk.free < size:  # some network drives report no size at all
        lack = f"{size / 1e6:,.0f} MB are needed, and {disk.free / 1e6:,.0f} MB are free"
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)} ({lack})", str(place))


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is still open, until the next sweep
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
