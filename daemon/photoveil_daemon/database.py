"""The SQLite file that the daemon and the CLI share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from photoveil_daemon.errors import DaemonError

VERSION = 1

# What filters and plots read stands apart from the bulky reports, so that a scan of 100,000 jobs reads little.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created REAL NOT NULL, owner TEXT,
    source TEXT NOT NULL, status TEXT NOT NULL, site TEXT, search TEXT NOT NULL,
    similarity_before REAL, similarity REAL, ssim REAL, psnr REAL
);
CREATE INDEX jobs_by_time ON jobs (created);
CREATE TABLE details (number INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, job TEXT NOT NULL);
CREATE TABLE outputs (digest TEXT PRIMARY KEY, asked TEXT NOT NULL, report TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    def __init__(self, path: Path, schema: str = _SCHEMA, newest: int = VERSION) -> None:
        self._path = path
        self._lock = threading.Lock()
        path.touch(mode=0o600)
        self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        with FileLock(path.with_suffix(".lock")), self.transaction() as sql:
            (version,) = sql.execute("PRAGMA user_version").fetchone()
            if version > newest:
                raise DaemonError("bad_store", f"{path} was written by a newer Photoveil. Update this one.")
            if version == 0:
                sql.executescript(schema)
            sql.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.DatabaseError as error:
            damaged = not isinstance(error, sqlite3.OperationalError)
            advice = " Move it away to start a new history." if damaged else ""
            raise DaemonError("bad_store", f"{self._path} cannot be used: {error}.{advice}") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()
