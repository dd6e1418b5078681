"""What is known of the files in watched folders. Losing it loses no photo: the vault stands on its own."""

import os
import secrets
import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from photoveil_daemon.config.home import Home
from photoveil_daemon.database import Database
from photoveil_daemon.files.replace import stamp_of

# Paths are stored as bytes, since a file's name need not be valid Unicode.
_VERSION_1 = """
CREATE TABLE folders (path BLOB PRIMARY KEY);
CREATE TABLE files (
    path BLOB PRIMARY KEY, folder BLOB NOT NULL, state TEXT NOT NULL, stamp TEXT, size INTEGER, modified_ns TEXT,
    digest TEXT, code TEXT, message BLOB, job TEXT, output BLOB, held TEXT, id TEXT NOT NULL UNIQUE, noted REAL NOT NULL
);
CREATE INDEX files_by_state ON files (folder, state);
CREATE INDEX files_by_digest ON files (digest);
CREATE INDEX files_by_date ON files (modified_ns, size);
CREATE TABLE restored (path BLOB, digest TEXT, PRIMARY KEY (path, digest));
CREATE TABLE replacements (digest TEXT, path BLOB, size INTEGER, head TEXT, original BLOB, PRIMARY KEY (digest, path));
CREATE INDEX replacements_by_path ON replacements (path);
CREATE INDEX replacements_by_head ON replacements (head);
CREATE TABLE copies (
    target BLOB, digest TEXT, stamp TEXT, source BLOB, source_digest TEXT, source_stamp TEXT, recipe TEXT,
    PRIMARY KEY (target, digest)
);
CREATE INDEX copies_by_source ON copies (source);
CREATE INDEX copies_by_content ON copies (source_digest);
"""
MIGRATIONS = (_VERSION_1,)

State = Literal[
    "done", "partial", "review", "failed", "unprotected", "existing", "restored", "dismissed", "other", "again"
]
"""Two are internal: `other` is no photo, and `again` is to be protected whatever is known of it."""
WAITING: tuple[State, ...] = ("partial", "review")
NEEDS_ATTENTION: tuple[State, ...] = (*WAITING, "failed", "unprotected")


@dataclass(frozen=True, kw_only=True)
class File:
    path: Path
    folder: Path
    state: State
    stamp: str | None = None
    """While the file has this stamp, there is nothing to do."""
    size: int | None = None
    modified_ns: str | None = None
    digest: str | None = None
    code: str | None = None
    message: str | None = None
    job: str | None = None
    output: Path | None = None
    held: str | None = None
    """The name of its result among the held ones."""
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    """New for each result, so that the user accepts only what they saw."""
    noted: float = field(default_factory=time.time)

    @classmethod
    def seen(cls, path: Path, folder: Path, status: os.stat_result, state: State) -> "File":
        size, modified_ns = status.st_size, str(status.st_mtime_ns)  # a far date does not fit SQLite's integers
        return cls(path=path, folder=folder, state=state, stamp=stamp_of(status), size=size, modified_ns=modified_ns)

    def to_dict(self) -> dict[str, str | None]:
        shown = ("id", "folder", "path", "state", "message", "code", "job", "output")
        return {name: None if (value := getattr(self, name)) is None else str(value) for name in shown}


_COLUMNS = [column.name for column in fields(File)]


class Store:
    """Safe to share between threads and processes. Every call blocks."""

    def __init__(self, home: Home) -> None:
        self.database = Database(home.folders, MIGRATIONS)
        self.held = home.root / "held"

    def close(self) -> None:
        self.database.close()

    def query(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self.database.transaction() as sql:
            return sql.execute(statement, [bytes(v) if isinstance(v, Path) else v for v in values]).fetchall()

    def knows(self, folder: Path) -> bool:
        return bool(self.query("SELECT 1 FROM folders WHERE path = ?", folder))

    def begin(self, folder: Path, existing: Iterable[File]) -> None:
        rows = [_row(file) for file in existing]
        with self.database.transaction() as sql:
            sql.executemany(_SAVE, rows)
            sql.execute("INSERT OR IGNORE INTO folders VALUES (?)", [bytes(folder)])

    def end(self, folder: Path) -> None:
        self.query("DELETE FROM folders WHERE path = ?", folder)
        self._drop_held(self.query("DELETE FROM files WHERE folder = ? RETURNING held", folder))

    def stamps(self, folder: Path) -> dict[bytes, str | None]:
        with self.database.transaction() as sql:
            return {
                row[0]: row[1] for row in sql.execute("SELECT path, stamp FROM files WHERE folder = ?", [bytes(folder)])
            }

    def at(self, path: Path) -> File | None:
        return next(iter(self.where("path = ?", path)), None)

    def where(self, condition: str, *values: object) -> list[File]:
        return [_file(row) for row in self.query(f"SELECT * FROM files WHERE {condition}", *values)]

    def listed(self, states: Collection[State], folder: Path | None, limit: int, offset: int) -> tuple[list[File], int]:
        """Newest first, and how many there are in all."""
        condition = f"state IN ({', '.join('?' * len(states))}) AND folder IN (SELECT coalesce(?, path) FROM folders)"
        total = self.query(f"SELECT count(*) FROM files WHERE {condition}", *states, folder)[0][0]
        return self.where(f"{condition} ORDER BY noted DESC LIMIT ? OFFSET ?", *states, folder, limit, offset), total

    def counts(self, folder: Path) -> dict[str, int]:
        rows = self.query("SELECT state, count(*) FROM files WHERE folder = ? GROUP BY state", folder)
        return {state: count for state, count in rows if state not in ("other", "again")}

    def save(self, file: File) -> None:
        """Takes the place of what was known of its path, and of its id under another path."""
        with self.database.transaction() as sql:
            query = "DELETE FROM files WHERE path = ? OR id = ? RETURNING held"
            earlier = sql.execute(query, (bytes(file.path), file.id)).fetchall()
            sql.execute(_SAVE, _row(file))
        self._drop_held(row for row in earlier if row["held"] != file.held)

    def forget(self, path: Path) -> None:
        self.query("DELETE FROM files WHERE path = ?", path)

    def spare(self, path: Path, digest: str) -> None:
        """Note that the user is restoring this content to this path."""
        self.query("INSERT OR IGNORE INTO restored VALUES (?, ?)", path, digest)

    def tidy(self) -> None:
        """Delete held results that a kill left unlisted. Only while no folder is being watched."""
        listed = {row["held"] for row in self.query("SELECT held FROM files WHERE held IS NOT NULL")}
        for file in self.held.glob("*"):
            if file.name not in listed:
                file.unlink()

    def _drop_held(self, rows: Iterable[sqlite3.Row]) -> None:
        for row in rows:
            if row["held"]:
                (self.held / row["held"]).unlink(missing_ok=True)


def path_from(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


_SAVE = f"INSERT OR REPLACE INTO files ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"
_AS_BYTES = {"path": path_from, "folder": path_from, "output": path_from, "message": os.fsdecode}


def _row(file: File) -> dict[str, Any]:
    return {key: os.fsencode(value) if value and key in _AS_BYTES else value for key, value in vars(file).items()}


def _file(row: sqlite3.Row) -> File:
    values: dict[str, Any] = dict(row)
    values |= {key: read(values[key]) for key, read in _AS_BYTES.items() if values[key]}
    return File(**values)
