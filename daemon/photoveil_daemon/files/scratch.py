"""Where a video lies while it is worked on. Nothing there outlasts its job for long, however that ends."""

import errno
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock

_PREVIEW = "faces.jpg"
_SECONDS_OF_A_PREVIEW = 600


class Scratch:
    """One job's private folder below `root`, made on first use. Its lock tells others that the job is alive."""

    def __init__(self, root: Path) -> None:
        self.root, self._folder = root, root / secrets.token_hex(12)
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
            self.root.mkdir(mode=0o700, exist_ok=True)
            sweep_scratch(self.root)
            self._lock = _lock_of(self._folder)
            self._lock.acquire()
            self._folder.mkdir(mode=0o700)
        check_room(size, self.root)
        return self._folder / secrets.token_hex(8)

    def close(self) -> None:
        if self._lock:
            _remove(self._folder, self._lock)
            self._lock = None


def preview_place(root: Path) -> Path:
    """A free name for a picture that shows an original. It lasts until the next one, or until a sweep finds it old."""
    root.mkdir(mode=0o700, exist_ok=True)
    (root / _PREVIEW).unlink(missing_ok=True)
    return root / _PREVIEW


def sweep_scratch(root: Path, patience: float = 0) -> None:
    """Delete what killed jobs left. `patience` is the seconds that a dying process gets to let go of its lock."""
    with suppress(OSError):
        if (root / _PREVIEW).stat().st_mtime < time.time() - _SECONDS_OF_A_PREVIEW:
            (root / _PREVIEW).unlink()
    for folder in {entry.with_suffix("") for entry in root.glob("[0-9a-f]" * 24 + "*")}:
        with suppress(OSError):  # a lock's timeout is one
            lock = _lock_of(folder)
            lock.acquire(timeout=patience)
            _remove(folder, lock)


def check_room(size: int, *places: Path) -> None:
    """For a file of this size in each of these folders at once. Some may share a disk."""
    folders = [
        next(each for each in (place, *place.parents) if each.exists() or each == each.parent) for place in places
    ]
    devices = [folder.stat().st_dev for folder in folders]
    for folder, device in zip(folders, devices, strict=True):
        if not os.access(folder, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
        disk, needed = shutil.disk_usage(folder), size * devices.count(device)
        if disk.total and disk.free < needed:  # some network drives report no size at all
            lack = f"{needed / 1e6:,.0f} MB are needed, and {disk.free / 1e6:,.0f} MB are free"
            raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)} ({lack})", str(folder))


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is still open, until the next sweep
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
