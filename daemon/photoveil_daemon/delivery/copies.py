"""Protected copies: what they are called, and which files are ours to overwrite or take back."""

import itertools
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from photoveil.media.image import FORMATS
from photoveil_daemon.files.replace import Changed, Content, digest, digest_at, stamp_at, sweep, write_file
from photoveil_daemon.files.walk import make_folders, named_as_photo
from photoveil_daemon.store.databases import Database, path_from

_TRIES = 5


@dataclass(frozen=True)
class CopySource:
    path: Path
    digest: str
    stamp: str | None = None


@dataclass(frozen=True)
class Copy:
    target: Path
    digest: str
    source: CopySource

    def stands_for(self, place: Path) -> bool:
        """Whether this is the name `place`, but for a number or a format."""
        stems = "|".join(map(re.escape, (place.stem, place.name)))
        return self.target.parent == place.parent and bool(re.fullmatch(rf"({stems})(-\d+)?", self.target.stem))


class Copies:
    """Owns the table `copies`. A copy that the user has edited is theirs, and is neither found nor touched."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._swept: set[Path] = set()

    def of_source(self, source: Path) -> list[Copy]:
        return self._intact("source = ?", source)

    def of_content(self, source_digest: str) -> list[Copy]:
        return self._intact("source_digest = ?", source_digest)

    def at(self, target: Path) -> Copy | None:
        return next(iter(self._intact("target = ?", target)), None)

    def note(self, copy: Copy) -> None:
        row = (copy.target, copy.digest, copy.source.path, copy.source.digest, copy.source.stamp)
        self._database.query("INSERT OR REPLACE INTO copies VALUES (?, ?, NULL, ?, ?, ?)", *row)

    def disown(self, source: Path) -> None:
        """The source is gone, so that the next file of its name is another photo."""
        self._database.query("DELETE FROM copies WHERE source = ?", source)

    def withdraw(self, copy: Copy) -> None:
        copy.target.unlink(missing_ok=True)
        self._database.query("DELETE FROM copies WHERE target = ?", copy.target)

    def write(
        self, source: CopySource, wanted: Path, data: Content, check: Callable[[Path], None] = lambda _: None
    ) -> Path:
        """Overwrites only the copy of the same source, and otherwise takes a number. `check` may refuse the name."""
        for _ in range(_TRIES - 1):
            with suppress(Changed, FileNotFoundError):  # another run took the name, or swept the draft away
                return self._write(source, wanted, data, check)
        return self._write(source, wanted, data, check)

    def _write(self, source: CopySource, wanted: Path, data: Content, check: Callable[[Path], None]) -> Path:
        self._prepare(wanted.parent)
        check(wanted)
        written = digest(data)
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        with self._database.exclusive():
            for target in itertools.chain([wanted], numbered):
                over = stamp_at(target)
                if over is None or self._is_own(target, source, written):
                    break
            check(target)
            self.note(Copy(target, written, source))  # first: a run that is killed must still know the file as its own
            stamp = write_file(target, data, over=over)
            self._database.query("UPDATE copies SET stamp = ? WHERE target = ? AND digest = ?", stamp, target, written)
            self._database.query("DELETE FROM copies WHERE target = ? AND digest != ?", target, written)
        return target

    def _prepare(self, directory: Path) -> None:
        make_folders(directory)
        if directory not in self._swept:
            self._swept.add(directory)
            with suppress(PermissionError), os.scandir(directory) as entries:  # a drop box cannot be listed
                for entry in entries:
                    sweep(entry)

    def _is_own(self, target: Path, source: CopySource, written: str) -> bool:
        copy = self.at(target)
        return copy.source.path == source.path if copy else content_of(target) == written

    def _intact(self, condition: str, *values: object) -> list[Copy]:
        rows = self._database.query(f"SELECT * FROM copies WHERE {condition} ORDER BY rowid DESC", *values)
        return [copy for row in rows if (copy := _if_intact(row))]


def name_as(place: Path, format: str) -> Path:
    """The name of a photo that was converted to `format`."""
    return place if place.suffix.lower() in FORMATS[format].suffixes else with_suffix(place, FORMATS[format].suffix)


def with_suffix(place: Path, suffix: str) -> Path:
    return place.with_name((place.stem if named_as_photo(place) else place.name) + suffix)


def content_of(path: Path) -> str | None:
    """The digest of an ordinary file that can be read."""
    return digest_at(path) if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK) else None


def _if_intact(row: sqlite3.Row) -> Copy | None:
    target = path_from(row["target"])
    if (row["stamp"] and stamp_at(target) == row["stamp"]) or content_of(target) == row["digest"]:
        return Copy(
            target, row["digest"], CopySource(path_from(row["source"]), row["source_digest"], row["source_stamp"])
        )
    return None
