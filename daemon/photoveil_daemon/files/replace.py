"""The one way in which a file is read, written or replaced."""

import errno
import hashlib
import os
import re
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from photoveil.media.image import MAX_BYTES
from photoveil_daemon.errors import DaemonError

PIECE_BYTES = 1 << 20
_DRAFT = re.compile(r"\.photoveil-(\d+)-[0-9a-f]+\.tmp")
_STARTED = time.time_ns()
_HOUR_NS = 3600 * 10**9
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1)
"""In seconds, between the tries at a rename that Windows refuses."""


class Changed(DaemonError):
    def __init__(self, path: Path) -> None:
        super().__init__("conflict", f"{path} changed meanwhile, and was left alone.")


@dataclass(frozen=True)
class Attributes:
    """What a file keeps when its content is replaced."""

    mode: int
    modified_ns: int
    owner: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Attributes":
        return cls(stat.S_IMODE(status.st_mode), status.st_mtime_ns, status.st_uid, status.st_gid)


@dataclass(frozen=True)
class OnDisk:
    """Content that is never held in memory: a video."""

    path: Path
    digest: str
    size: int
    stamp: str | None

    @classmethod
    def of(cls, path: Path, tick: Callable[[], None] = lambda: None) -> "OnDisk":
        stamp, hasher, size = stamp_at(path), hashlib.sha256(), 0
        for piece in _read_pieces(path):
            hasher.update(piece)
            size += len(piece)
            tick()
        return cls(path, hasher.hexdigest(), size, stamp)

    def __len__(self) -> int:
        return self.size

    @property
    def unchanged(self) -> bool:
        """Never raises, so that it can be asked while a worker is at it."""
        with suppress(OSError):
            return stamp_at(self.path) == self.stamp
        return False

    def check_unchanged(self) -> None:
        if not self.unchanged:
            raise Changed(self.path)


Content = bytes | OnDisk


def pieces(content: Content) -> Iterator[bytes]:
    """Raises `Changed` after the last one if the file no longer holds what it did, so no wrong copy is finished."""
    if isinstance(content, bytes):
        yield content
        return
    hasher = hashlib.sha256()
    for piece in _read_pieces(content.path):
        hasher.update(piece)
        yield piece
    if hasher.hexdigest() != content.digest:
        raise Changed(content.path)


def _read_pieces(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece
    except FileNotFoundError:
        raise Changed(path) from None


def stamp_of(status: os.stat_result) -> str:
    """Differs after any change to a file, even one that puts its date back."""
    return f"{status.st_size}:{status.st_mtime_ns}/{status.st_ino}:{status.st_ctime_ns}"


def size_and_date(stamp: str) -> tuple[int, str]:
    """What a rename keeps."""
    size, modified_ns = stamp.partition("/")[0].split(":")
    return int(size), modified_ns


def file_number(stamp: str | None) -> str:
    """A rename keeps it too, but a new file may be given that of a deleted one."""
    return (stamp or "").partition("/")[2].partition(":")[0]


def stamp_at(path: Path) -> str | None:
    """None if nothing has that name."""
    try:
        return stamp_of(path.lstat())
    except (FileNotFoundError, NotADirectoryError):
        return None


def digest(data: Content) -> str:
    return data.digest if isinstance(data, OnDisk) else hashlib.sha256(data).hexdigest()


def digest_at(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_size(status: os.stat_result) -> None:
    if status.st_size > MAX_BYTES:
        raise DaemonError("too_large", f"The file is larger than the limit of {MAX_BYTES // 10**6} MB.")


def read_file(path: Path, stamp: str | None) -> bytes:
    """The content that goes with `stamp`."""
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()))
            data = file.read()
    except FileNotFoundError:
        raise Changed(path) from None
    if stamp_at(path) != stamp:
        raise Changed(path)
    return data


def write_file(path: Path, data: Content, *, over: str | None, attributes: Attributes | None = None) -> str | None:
    """Put `data` at `path` all at once and for good, if what is there still has the stamp `over` (None: nothing).

    Returns the new stamp, or None if someone else has changed the file already.
    """
    with _replacing(path, data, attributes) as written:
        if (over is not None and being_written(path)) or stamp_at(path) != over:
            raise Changed(path)
    stamp = stamp_at(path)
    sync_directory(path.parent)
    # Renaming moves the change time, which is a stamp's last part.
    return stamp if stamp and stamp.rpartition(":")[0] == written.rpartition(":")[0] else None


def remove_file(path: Path, *, over: str | None) -> None:
    """Delete it for good, if it still has the stamp `over`."""
    if being_written(path) or stamp_at(path) != over:
        raise Changed(path)
    path.unlink()
    sync_directory(path.parent)


def write_private(path: Path, content: str | bytes) -> None:
    """Replace one of our own files all at once and for good, readable by this user alone."""
    target = path.resolve()  # a link into a dotfiles folder stays a link
    data = content.encode() if isinstance(content, str) else content
    with _replacing(target, data, Attributes(0o600, time.time_ns(), owner=-1, group=-1)):
        pass
    sync_directory(target.parent)


def draft_name() -> str:
    """A new name for a file that `sweep` clears away if a kill leaves it."""
    return f".photoveil-{time.time_ns()}-{os.urandom(4).hex()}.tmp"


@contextmanager
def _replacing(path: Path, data: Content, attributes: Attributes | None) -> Iterator[str]:
    """Gives the stamp of a finished draft, which takes the place of `path` unless the block raises."""
    draft = path.with_name(draft_name())
    try:
        with _blaming(path):
            yield _write_draft(draft, data, attributes)
            _put_in_place(draft, path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _put_in_place(draft: Path, path: Path) -> None:
    """Windows refuses while anyone has either file open, as a virus scanner or a thumbnailer has for a moment."""
    before = stamp_at(path) if sys.platform == "win32" else None
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
        if stamp_at(path) != before:
            raise Changed(path)
    draft.replace(path)


def being_written(path: Path) -> bool:
    """Whether a program has the file open for writing. Only Linux tells; Windows refuses the replace instead."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease sends SIGIO otherwise, which kills
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN and _grants_leases(path.stat().st_dev)
    return False


def _grants_leases(device: int) -> bool:
    """NFS and SMB refuse a lease that the server has not handed out, with the same error as for a writer."""
    mounts = Path("/proc/self/mountinfo").read_bytes()
    return not re.search(rb"(?m)^\d+ \d+ %d:%d .* - (nfs|cifs|smb)" % (os.major(device), os.minor(device)), mounts)


def sweep(entry: os.DirEntry[str]) -> None:
    """Delete `entry` if it is a draft that a killed run left. At worst, a live run's write fails and loses nothing."""
    draft = _DRAFT.fullmatch(entry.name)
    if draft and int(draft[1]) < max(_STARTED, time.time_ns() - _HOUR_NS):
        with suppress(OSError):
            Path(entry).unlink()


def sync_directory(directory: Path) -> None:
    """Make new names in it outlast a power cut. Windows and some network mounts cannot."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write_draft(draft: Path, data: Content, attributes: Attributes | None) -> str:
    mode = 0o600 if attributes else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(pieces(data))
        file.flush()
        if attributes:
            # A memory card has no owners or modes, and only root may give a file away.
            with suppress(PermissionError):
                os.utime(draft, ns=(time.time_ns(), attributes.modified_ns))
            if sys.platform != "win32":
                for owner, group in (-1, attributes.group), (attributes.owner, -1):
                    with suppress(OSError):
                        os.fchown(file.fileno(), owner, group)
                with suppress(OSError):
                    os.fchmod(file.fileno(), attributes.mode)
        os.fsync(file.fileno())
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
    return stamp_of(draft.lstat())


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Errors name the user's file, not the draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
