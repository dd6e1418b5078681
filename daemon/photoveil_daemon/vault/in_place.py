"""Replacing a photo by its protected version, with the original in the vault first."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from photoveil_daemon.config.home import Home
from photoveil_daemon.database import Database, path_from
from photoveil_daemon.files.replace import Attributes, Changed, digest, stamp_at, write_file
from photoveil_daemon.vault.originals import Original, name_for, open_vault

_HEAD = 4096
"""How many bytes find a replacement that was renamed and then grew."""


@dataclass(frozen=True)
class Unprotected:
    """What is to be protected."""

    data: bytes = field(repr=False)
    stored: Original | None = None
    """Its entry, if it came from the vault."""
    completes: tuple[str, ...] = ()
    copy_of: str | None = None
    new: bool = False
    """These three go into its record in the vault."""


@dataclass(frozen=True)
class Replacement:
    digest: str
    size: int
    original: str
    """Its name in the vault."""


class Replacements:
    """Owns the table `replacements`, which leads from a protected file back into the vault."""

    def __init__(self, home: Home, database: Database) -> None:
        self._home, self._database = home, database

    def at_start_of(self, path: Path, folder: Path) -> Replacement | None:
        """The replacement that this file is, or begins with: a slow writer may have gone on after the replace.

        One from another folder does not count. Going back to its original could uncover what that folder covered.
        """
        size = path.stat().st_size
        with path.open("rb") as file:
            candidates = self._database.query(
                "SELECT * FROM replacements WHERE (path = ? OR head = ?) AND size <= ? "
                "ORDER BY path = ? DESC, rowid DESC LIMIT 16",
                *(path, digest(file.read(_HEAD)), size, path),
            )
            for row in candidates:
                replaced = path_from(row["path"])
                same_file = replaced == path or stamp_at(replaced) is None
                if replaced.is_relative_to(folder) and (same_file or size == row["size"]):
                    file.seek(0)
                    if digest(file.read(row["size"])) == row["digest"]:
                        return Replacement(row["digest"], row["size"], os.fsdecode(row["original"]))
        return None

    def unprotected(self, data: bytes, replacement: Replacement) -> Unprotected:
        """The real photo behind a file's bytes, if the vault still has it."""
        with open_vault(self._home) as vault:
            stored = vault.find(replacement.original)
            if stored is None:
                return Unprotected(data)
            if len(data) == replacement.size:
                return Unprotected(vault.read(stored), stored)
            whole = vault.read(stored) + data[replacement.size :]
            return Unprotected(whole, completes=(*stored.completes, stored.sha256))

    def replace(self, path: Path, stamp: str | None, photo: Unprotected, protected: bytes, job: str) -> str | None:
        """Returns the file's new stamp, as `write_file` does."""
        attributes, content, replacement = Attributes.of(path.lstat()), digest(photo.data), digest(protected)
        original = photo.stored or Original(
            name_for(path, content), path, content, time.time(), attributes, copy_of=photo.copy_of, new_photo=photo.new
        )
        original = replace(original, replaced_by=(replacement,), jobs=(job,))
        original = replace(original, completes=original.completes or photo.completes)
        behind = os.fsencode(original.name)
        if photo.copy_of == replacement:  # it was only tagged, so it still stands for its first original
            for row in self._database.query("SELECT original FROM replacements WHERE digest = ?", replacement):
                behind = row["original"]
        with open_vault(self._home) as vault:
            fresh = not (vault.root / original.name).exists()
            try:
                vault.store(original, photo.data)
                values = (replacement, path, len(protected), digest(protected[:_HEAD]), behind)
                self._database.query("INSERT OR REPLACE INTO replacements VALUES (?, ?, ?, ?, ?)", *values)
                return write_file(path, protected, over=stamp, attributes=attributes)
            except Exception as error:
                # Only when it is certain that the file was not replaced.
                if fresh and (isinstance(error, Changed) or stamp_at(path) == stamp):
                    vault.discard(original)
                raise
