"""A SQLite file that the daemon and the CLI share: its migrations, and what happens when it is damaged."""

import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import DAMAGED

Migration = str | Callable[[sqlite3.Connection], None]
"""An SQL script, or a function. The Nth takes version N - 1 to N, all or nothing. A released one never changes."""

_Identity = tuple[int, int] | None
_CLOSED = (-1, -1)


class Database:
    """Safe to share between threads and processes. A damaged file is set aside, and an empty one takes its place."""

    _connection: sqlite3.Connection
    _identity: _Identity

    def __init__(self, path: Path, migrations: Sequence[Migration]) -> None:
        self._path, self._migrations = path, migrations
        self._lock = threading.Lock()
        with _explained(path):
            self._open()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _explained(self._path):
            if _identity(self._path) != self._identity:  # set aside or deleted, perhaps by another process
                self._connection.close()
                self._open()
            try:
                with self._connection:
                    yield self._connection
            except sqlite3.DatabaseError as error:
                if _is_damage(error):
                    self._connection.close()
                    identity, self._identity = self._identity, _CLOSED
                    _give_up(self._path, identity)
                raise

    def query(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """One statement. Paths go as bytes, which `path_from` reads: a file's name need not be valid Unicode."""
        with self.transaction() as sql:
            return sql.execute(statement, [bytes(v) if isinstance(v, Path) else v for v in values]).fetchall()

    def exclusive(self) -> FileLock:
        """For steps that span the database and other files. It keeps out only those who ask for it too."""
        return FileLock(self._path.with_suffix(".steps.lock"))

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self) -> None:
        self._identity = _CLOSED
        with _lock_of(self._path):
            try:
                self._connection = _migrated(self._path, self._migrations)
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
                _set_aside(self._path)
                self._connection = _migrated(self._path, self._migrations)
            self._identity = _identity(self._path)


def path_from(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


def verify(path: Path) -> None:
    """Read all of a database, and set it aside if any part is damaged."""
    if (identity := _identity(path)) is None:
        return
    with _explained(path):
        try:
            with closing(sqlite3.connect(path, timeout=30)) as sql:
                sound = sql.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            sound = False
        if not sound:
            _give_up(path, identity)


def set_aside_copies(path: Path) -> list[Path]:
    """Those that the user has not deleted yet."""
    return sorted((path.parent / DAMAGED).glob(f"*/{path.name}"))


def _migrated(path: Path, migrations: Sequence[Migration]) -> sqlite3.Connection:
    path.touch(mode=0o600)
    sql = sqlite3.connect(path, timeout=30, check_same_thread=False)
    sql.row_factory = sqlite3.Row
    try:
        (stored,) = sql.execute("PRAGMA user_version").fetchone()
        if stored > len(migrations):
            raise DaemonError("bad_store", f"{path} was written by a newer Photoveil. Update this one.")
        sql.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;")
        for version, migration in enumerate(migrations[stored:], stored + 1):
            with sql:
                sql.executescript(f"BEGIN IMMEDIATE; {migration if isinstance(migration, str) else ''}")
                if callable(migration):
                    migration(sql)
                sql.execute(f"PRAGMA user_version = {version}")
        sql.execute("PRAGMA foreign_keys = ON")  # only now, so that a migration can rebuild a table
    except BaseException:
        sql.close()
        raise
    return sql


def _identity(path: Path) -> _Identity:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _give_up(path: Path, identity: _Identity) -> None:
    with _lock_of(path):
        if _identity(path) == identity:  # or another process has done it, and this is the new file
            _set_aside(path)


def _set_aside(path: Path) -> None:
    """A damaged file is never deleted. It goes into a dated folder, where `set_aside_copies` finds it."""
    (path.parent / DAMAGED).mkdir(mode=0o700, exist_ok=True)
    place = tempfile.mkdtemp(dir=path.parent / DAMAGED, prefix=time.strftime("%Y-%m-%d-"))
    aside, log = path.replace(Path(place, path.name)), Path(f"{path}-wal")
    if log.exists():
        log.replace(f"{aside}-wal")
    Path(f"{path}-shm").unlink(missing_ok=True)


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        cause = "was damaged, and is set aside. Try again" if _is_damage(error) else f"cannot be used: {error}"
        raise DaemonError("bad_store", f"{path} {cause}.") from error
