"""Protected copies: what they are called, and which files are ours to overwrite."""

import itertools
import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from photoveil.imaging import FORMATS
from photoveil.options import Options
from photoveil_daemon import VERSION
from photoveil_daemon.files.replace import digest_at, stamp_at, sweep, write_file
from photoveil_daemon.files.walk import named_as_photo
from photoveil_daemon.jobs.outputs import digest
from photoveil_daemon.watching.store import Store, path_from


@dataclass(frozen=True)
class Source:
    path: Path
    digest: str
    stamp: str | None = None
    recipe: str | None = None


@dataclass(frozen=True)
class Copy:
    target: Path
    digest: str
    source: Source


class Copies:
    """A file is overwritten only if it is the unedited copy of the same source. Otherwise the copy gets a number."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._swept: set[Path] = set()

    def of_path(self, source: Path, recipe: str) -> Copy | None:
        return next(iter(self._intact("source = ? AND recipe = ?", source, recipe)), None)

    def of_content(self, source_digest: str, recipe: str) -> list[Copy]:
        return self._intact("source_digest = ? AND recipe = ?", source_digest, recipe)

    def at(self, target: Path) -> Copy | None:
        return next(iter(self._intact("target = ?", target)), None)

    def disown(self, source: Path) -> None:
        """The source is gone, so that the next file of its name is another photo."""
        self._store.query("DELETE FROM copies WHERE source = ?", source)

    def write(self, source: Source, wanted: Path, data: bytes, check: Callable[[Path], None] = lambda _: None) -> Path:
        """`check` may refuse the name."""
        self._prepare(wanted.parent)
        check(wanted)
        written = digest(data)
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        for target in itertools.chain([wanted], numbered):
            over = stamp_at(target)
            if over is None or self._is_own(target, source, written):
                break
        check(target)
        # Noted first: a run that is killed after the write must still know the file as its own.
        row = (target, written, source.path, source.digest, source.stamp, source.recipe)
        self._store.query("INSERT OR REPLACE INTO copies VALUES (?, ?, NULL, ?, ?, ?, ?)", *row)
        stamp = write_file(target, data, over=over)
        self._store.query("UPDATE copies SET stamp = ? WHERE target = ? AND digest = ?", stamp, target, written)
        self._store.query("DELETE FROM copies WHERE target = ? AND digest != ?", target, written)
        return target

    def _prepare(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        if directory not in self._swept:
            self._swept.add(directory)
            with suppress(PermissionError), os.scandir(directory) as entries:  # a drop box cannot be listed
                for entry in entries:
                    sweep(entry)

    def _is_own(self, target: Path, source: Source, written: str) -> bool:
        copy = self.at(target)
        return copy.source.path == source.path if copy else _holds(target, written)

    def _intact(self, condition: str, *values: object) -> list[Copy]:
        rows = self._store.query(f"SELECT * FROM copies WHERE {condition}", *values)
        return [copy for row in rows if (copy := _if_intact(row))]


def recipe_of(options: Options, place: Path) -> str:
    """Differs whenever the same photo should give another copy, or one elsewhere. Models count by their files."""
    folders = [Path(folder) for folder in (options.models, options.pack, options.index) if folder]
    files = [file for folder in folders for file in (sorted(folder.rglob("*")) if folder.is_dir() else [folder])]
    asked = vars(options) | {"device": None, "people": [vars(person) for person in options.people]}
    if "anonymize" not in (options.faces, *(person.action for person in options.people)):
        # They change nothing then, and copies from before these options must keep their recipe.
        del asked["closeness"], asked["epsilon"], asked["pinned"]
    return digest(json.dumps([VERSION, place, asked, [stamp_at(file) for file in files]], default=str).encode())


def name_as(place: Path, format: str) -> Path:
    """The name of a photo that was converted to `format`."""
    if place.suffix.lower() in FORMATS[format].suffixes:
        return place
    return place.with_name((place.stem if named_as_photo(place) else place.name) + FORMATS[format].suffix)


def _if_intact(row: sqlite3.Row) -> Copy | None:
    target = path_from(row["target"])
    if (row["stamp"] and stamp_at(target) == row["stamp"]) or _holds(target, row["digest"]):
        source = Source(path_from(row["source"]), row["source_digest"], row["source_stamp"], row["recipe"])
        return Copy(target, row["digest"], source)
    return None


def _holds(path: Path, content: str) -> bool:
    return path.is_file() and not path.is_symlink() and os.access(path, os.R_OK) and digest_at(path) == content
