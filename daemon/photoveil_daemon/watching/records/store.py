"""What is known of the files in watched folders. Losing it loses no photo: the vault stands on its own."""

import os
import secrets
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from photoveil.options import Choice
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Changed, stamp_of
from photoveil_daemon.store.databases import path_from
from photoveil_daemon.store.databases.folders import open_folders
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Folder, Overrides, Strict
from photoveil_daemon.watching.records.states import TABLE, Event, State, allowing

Doubt = Literal["covers_lost", "may_be_an_edit"]
"""The code of the note that tells the user why a result may lack protection that its photo had."""


class Retry(Strict):
    """What the user asks for when one file is tried again, over its folder's options."""

    options: Overrides = Overrides()
    choices: tuple[Choice, ...] = ()

    def over(self, folder: Folder) -> Overrides:
        in_place = set() if folder.out else {"format"}
        return folder.options.model_copy(update=self.options.model_dump(exclude_none=True, exclude=in_place))


def _new_id() -> str:
    return secrets.token_hex(12)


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
    picture: str | None = None
    """A digest of a photo that no tag changes."""
    live_id: str | None = None
    """What the two files of a Live Photo share."""
    follows: str | None = None
    """Of a film, and of no other file: what had become of its photo when it was decided."""
    code: str | None = None
    message: str | None = None
    film_note: str | None = None
    """Of a Live Photo: what became of its film, in words."""
    job: str | None = None
    output: Path | None = None
    held: str | None = None
    """The name of its result among the held ones."""
    result: str | None = None
    """The digest of the last result made of it, which the next must be no weaker than."""
    retry: str | None = None
    """Until a retry has worked: what the user asked for with it, as JSON."""
    doubt: Doubt | None = None
    """Why each result of it waits for a look, until the user has accepted one or asked for a retry."""
    away: bool = False
    """It went with all of its folder, so its drive may only be unplugged. It is kept, and not shown."""
    id: str = field(default_factory=_new_id)
    """New for each result, so that the user accepts only what they saw."""
    noted: float = field(default_factory=time.time)

    @classmethod
    def seen(cls, path: Path, folder: Path, status: os.stat_result, state: State) -> "File":
        size, modified_ns = status.st_size, str(status.st_mtime_ns)  # a far date does not fit SQLite's integers
        return cls(path=path, folder=folder, state=state, stamp=stamp_of(status), size=size, modified_ns=modified_ns)

    def is_of(self, file: "File") -> bool:
        """Whether it notes the content that `file` has. Size and date must tell that until both have been read."""
        if self.digest and file.digest:
            return self.digest == file.digest
        return (self.size, self.modified_ns) == (file.size, file.modified_ns)

    def shows(self, file: "File") -> bool:
        """Whether `file` is this photo, with the same tags or others."""
        return self.digest == file.digest or bool(self.picture and self.picture == file.picture)

    def as_film(self) -> "File":
        """The note of a video that has followed no photo yet. Only with an identifier is it a film."""
        return replace(self, follows="" if self.live_id else None)

    def after(self, event: Event) -> "File":
        """With the state that the table gives. A result that was held is no longer."""
        state = TABLE[self.state].then.get(event)
        if state is None:
            raise DaemonError("conflict", f"Nothing about {self.path} is waiting.")
        file = replace(self, state=state, held=None, doubt=None if state in ("done", "again") else self.doubt)
        return replace(file, stamp=None, id=_new_id()) if state in ("due", "again") else file

    @property
    def full_message(self) -> str | None:
        return " ".join(filter(None, [self.message, self.film_note])) or None

    def to_dict(self) -> dict[str, str | None]:
        shown = ("id", "folder", "path", "state", "code", "job", "output")
        values = {name: None if (value := getattr(self, name)) is None else str(value) for name in shown}
        return values | {"message": self.full_message}


_COLUMNS = [column.name for column in fields(File)]


class Store:
    """Owns the tables `folders`, `files` and `restored`, and the held results. Every call blocks."""

    def __init__(self, home: Home) -> None:
        self.database = open_folders(home)
        self.held = home.held

    def close(self) -> None:
        self.database.close()

    def folders(self) -> list[Path]:
        return [path_from(path) for (path,) in self.database.query("SELECT path FROM folders")]

    def knows(self, folder: Path) -> bool:
        return bool(self.database.query("SELECT 1 FROM folders WHERE path = ?", folder))

    def begin(self, folder: Path, existing: Iterable[File]) -> None:
        rows = [_row(file) for file in existing]
        with self.database.transaction() as sql:
            sql.executemany(_SAVE, rows)
            sql.execute("INSERT OR IGNORE INTO folders VALUES (?)", [bytes(folder)])

    def end(self, folder: Path) -> None:
        self.database.query("DELETE FROM folders WHERE path = ?", folder)
        self._drop_held(self.database.query("DELETE FROM files WHERE folder = ? RETURNING held", folder))

    def stamps(self, folder: Path) -> dict[bytes, str | None]:
        return {row[0]: row[1] for row in self.database.query("SELECT path, stamp FROM files WHERE folder = ?", folder)}

    def at(self, path: Path) -> File | None:
        return next(iter(self._where("path = ?", path)), None)

    def by_id(self, id: str) -> File | None:
        return next(iter(self._where("id = ? AND NOT away", id)), None)

    def of_job(self, job: str) -> File | None:
        """The job's file as it is now, unless that is gone or has had a newer job."""
        return next(iter(self._where("job = ? AND NOT away ORDER BY rowid", job)), None)

    def resembling(self, file: File) -> list[File]:
        """The notes that may be this file's, or a twin's: by its name, its size and date, or its content."""
        return self._where(
            "+folder = ?1 AND (path = ?2 OR (modified_ns = ?3 AND size = ?4) OR digest = ?5 OR picture = ?6 "
            "OR path IN (SELECT path FROM restored WHERE digest = ?5))",
            *(file.folder, file.path, file.modified_ns, file.size, file.digest, file.picture),
        )

    def tied_to(self, file: File) -> list[File]:
        """The other files of its Live Photo."""
        return self._where("+folder = ? AND live_id = ? AND path != ?", file.folder, file.live_id, file.path)

    def has_output_in(self, out: Path) -> bool:
        below = bytes(out / "a")[:-1]
        return bool(
            self.database.query("SELECT 1 FROM files WHERE instr(output, ?) = 1 AND held IS NULL LIMIT 1", below)
        )

    def in_states(self, folder: Path, states: Collection[State]) -> list[File]:
        return self._where(f"folder = ? AND {_one_of(states)}", folder, *states)

    def listed(self, states: Collection[State], folder: Path | None, limit: int, offset: int) -> tuple[list[File], int]:
        """Newest first, and how many there are in all."""
        condition = f"{_one_of(states)} AND NOT away AND folder IN (SELECT coalesce(?, path) FROM folders)"
        total = self.database.query(f"SELECT count(*) FROM files WHERE {condition}", *states, folder)[0][0]
        return self._where(f"{condition} ORDER BY noted DESC LIMIT ? OFFSET ?", *states, folder, limit, offset), total

    def counts(self, folder: Path) -> dict[str, int]:
        query = "SELECT state, count(*) FROM files WHERE folder = ? AND NOT away GROUP BY state"
        return {state: count for state, count in self.database.query(query, folder) if TABLE[state].words}

    def save(self, *files: File) -> None:
        """Each takes the place of what was known of its path, and of its id under another path."""
        with self.database.transaction() as sql:
            dropped = [row for file in files for row in _save(sql, file)]
        self._drop_held(dropped)

    def save_over(self, before: File | None, file: File) -> None:
        """Raises `Changed` if its path's note is no longer `before`, as when the user has decided on it meanwhile."""
        with self.database.transaction() as sql:
            sql.execute("BEGIN IMMEDIATE")
            row = sql.execute("SELECT * FROM files WHERE path = ?", [bytes(file.path)]).fetchone()
            if (row and _file(row)) != before:
                raise Changed(file.path)
            dropped = _save(sql, file)
        self._drop_held(dropped)

    def amend(self, file: File, **values: str) -> None:
        changes = ", ".join(f"{name} = ?" for name in values)
        self.database.query(f"UPDATE files SET {changes} WHERE id = ?", *values.values(), file.id)

    def rename(self, moves: Mapping[Path, Path], notes: Iterable[File]) -> None:
        """Give all that is known by the old names the new ones, at once. `notes` have the new ones already."""
        with self.database.transaction() as sql:
            sql.executemany(_SAVE, map(_row, notes))
            for table, column in ("restored", "path"), ("copies", "source"):
                query = f"SELECT ?, rowid FROM {table} WHERE {column} = ?"
                rows = [
                    tuple(row) for old, new in moves.items() for row in sql.execute(query, (bytes(new), bytes(old)))
                ]
                sql.executemany(f"UPDATE OR REPLACE {table} SET {column} = ? WHERE rowid = ?", rows)

    def apply(self, event: Event, folder: Path) -> None:
        """To all of a folder's files that it concerns."""
        self.save(*(file.after(event) for file in self.in_states(folder, allowing(event))))

    def forget(self, path: Path) -> None:
        self._drop_held(self.database.query("DELETE FROM files WHERE path = ? RETURNING held", path))
        self.database.query("DELETE FROM restored WHERE path = ?", path)

    def spare(self, path: Path, digest: str) -> None:
        """Note that the user is restoring this content to this path."""
        self.database.query("INSERT OR IGNORE INTO restored VALUES (?, ?)", path, digest)

    def is_spared(self, file: File) -> bool:
        return bool(self.database.query("SELECT 1 FROM restored WHERE path = ? AND digest = ?", file.path, file.digest))

    def spared_at(self, path: Path) -> str | None:
        """The digest of what was last restored there, until the file has been looked at."""
        rows = self.database.query("SELECT digest FROM restored WHERE path = ? ORDER BY rowid DESC", path)
        return rows[0]["digest"] if rows else None

    def spare_none(self, folder: Path) -> None:
        for (path,) in self.database.query("SELECT path FROM restored"):
            if path_from(path).is_relative_to(folder):
                self.database.query("DELETE FROM restored WHERE path = ?", path)

    def tidy(self) -> None:
        """Delete held results that are not listed. Only while no folder is being watched."""
        listed = {row["held"] for row in self.database.query("SELECT held FROM files WHERE held IS NOT NULL")}
        for file in self.held.glob("*"):
            if file.name not in listed:
                file.unlink()

    def _where(self, condition: str, *values: object) -> list[File]:
        return [_file(row) for row in self.database.query(f"SELECT * FROM files WHERE {condition}", *values)]

    def _drop_held(self, rows: Iterable[sqlite3.Row]) -> None:
        for row in rows:
            if row["held"]:
                (self.held / row["held"]).unlink(missing_ok=True)


_SAVE = f"INSERT OR REPLACE INTO files ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"
_AS_BYTES = {"path": path_from, "folder": path_from, "output": path_from, "message": os.fsdecode}


def _save(sql: sqlite3.Connection, file: File) -> list[sqlite3.Row]:
    """Returns the held results that are no longer needed."""
    query = "DELETE FROM files WHERE path = ? OR id = ? RETURNING held"
    dropped = [row for row in sql.execute(query, (bytes(file.path), file.id)) if row["held"] != file.held]
    sql.execute(_SAVE, _row(file))
    if file.state in ("restored", "again"):  # the mark has served, or was overruled
        sql.execute("DELETE FROM restored WHERE path = ?", [bytes(file.path)])
    return dropped


def _one_of(states: Collection[State]) -> str:
    return f"state IN ({', '.join('?' * len(states))})"


def _row(file: File) -> dict[str, Any]:
    return {key: os.fsencode(value) if value and key in _AS_BYTES else value for key, value in vars(file).items()}


def _file(row: sqlite3.Row) -> File:
    values: dict[str, Any] = dict(row)
    values |= {key: read(values[key]) for key, read in _AS_BYTES.items() if values[key]}
    return File(**values)
