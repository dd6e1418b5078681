"""Replacing a photo or a video by its protected version, with the original in the vault first."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from photoveil_daemon.delivery.vault import VaultEntry, name_for, open_vault
from photoveil_daemon.files.replace import (
    PIECE_BYTES,
    Attributes,
    Changed,
    Content,
    OnDisk,
    digest,
    pieces,
    remove_file,
    stamp_at,
    write_file,
)
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.store.databases import Database, path_from
from photoveil_daemon.store.home import Home

_HEAD_BYTES = 4096
"""How many bytes find a replacement that was renamed and then grew."""


@dataclass(frozen=True)
class Unprotected:
    """What is to be protected."""

    data: Content = field(repr=False)
    stored: VaultEntry | None = None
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
                *(path, digest(file.read(_HEAD_BYTES)), size, path),
            )
            for row in candidates:
                replaced = path_from(row["path"])
                same_file = replaced == path or stamp_at(replaced) is None
                if replaced.is_relative_to(folder) and (same_file or size == row["size"]):
                    file.seek(0)
                    hasher = hashlib.sha256()
                    for start in range(0, row["size"], PIECE_BYTES):
                        hasher.update(file.read(min(PIECE_BYTES, row["size"] - start)))
                    if hasher.hexdigest() == row["digest"]:
                        return Replacement(row["digest"], row["size"], os.fsdecode(row["original"]))
        return None

    def original_of(self, replacement: Replacement) -> Unprotected | None:
        """The original, if the vault still has it."""
        with open_vault(self._home) as vault:
            stored = vault.find(replacement.original)
            return Unprotected(vault.read(stored), stored) if stored else None

    def unprotected(self, data: Content, replacement: Replacement, scratch: Scratch) -> Unprotected:
        """The real photo behind a file's bytes, with what a slow writer has added to them."""
        original = self.original_of(replacement)
        if not original or not original.stored:
            return Unprotected(data)
        if len(data) == replacement.size:
            return original
        parts = itertools.chain(pieces(original.data), _after(replacement.size, data))
        completes = (*original.stored.completes, original.stored.sha256)
        if isinstance(data, bytes):
            return Unprotected(b"".join(parts), completes=completes)
        with (whole := scratch.new(len(original.data) + len(data))).open("xb") as file:
            file.writelines(parts)
        return Unprotected(OnDisk.of(whole), completes=completes)

    def take_away(self, path: Path, stamp: str | None, film: Unprotected, photo: str | None) -> None:
        """Move a Live Photo's film into the vault. `photo` is the digest of its photo's result."""
        with open_vault(self._home) as vault:
            vault.store(replace(_original(path, film), film_of=photo), film.data)
            remove_file(path, over=stamp)

    def replace(self, path: Path, stamp: str | None, photo: Unprotected, protected: Content, job: str) -> str | None:
        """Returns the file's new stamp, as `write_file` does."""
        attributes, replacement = Attributes.of(path.lstat()), digest(protected)
        original = replace(_original(path, photo), replaced_by=(replacement,), jobs=(job,))
        original = replace(original, completes=original.completes or photo.completes)
        stands_for = os.fsencode(original.name)
        if photo.copy_of == replacement:  # it was only tagged, so it still stands for its first original
            for row in self._database.query("SELECT original FROM replacements WHERE digest = ?", replacement):
                stands_for = row["original"]
        with open_vault(self._home) as vault:
            fresh = not (vault.root / original.name).exists()
            try:
                vault.store(original, photo.data)
                values = (replacement, path, len(protected), digest(next(pieces(protected))[:_HEAD_BYTES]), stands_for)
                self._database.query("INSERT OR REPLACE INTO replacements VALUES (?, ?, ?, ?, ?)", *values)
                return write_file(path, protected, over=stamp, attributes=attributes)
            except Exception as error:
                # Only when it is certain that the file was not replaced.
                if fresh and (isinstance(error, Changed) or stamp_at(path) == stamp):
                    vault.delete(original.name)
                raise


def _original(path: Path, photo: Unprotected) -> VaultEntry:
    content, attributes = digest(photo.data), Attributes.of(path.lstat())
    return photo.stored or VaultEntry(
        name_for(path, content), path, content, time.time(), attributes, copy_of=photo.copy_of, new_photo=photo.new
    )


def _after(start: int, content: Content) -> Iterator[bytes]:
    for piece in pieces(content):
        yield piece[start:]
        start = max(0, start - len(piece))
