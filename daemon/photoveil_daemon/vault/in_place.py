"""Replacing a photo by its protected version, with the original in the vault first."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from photoveil_daemon.config.home import Home
from photoveil_daemon.files.replace import Attributes, Changed, stamp_at, write_file
from photoveil_daemon.jobs.outputs import digest
from photoveil_daemon.vault.originals import Original, name_for, open_vault
from photoveil_daemon.watching.store import Store, path_from

_HEAD = 4096
"""How many bytes find a replacement that was renamed and then grew."""


@dataclass(frozen=True)
class Unprotected:
    """What is to be protected."""

    data: bytes = field(repr=False)
    stored: Original | None = None
    """Its entry, if it came from the vault."""
    completes: tuple[str, ...] = ()


def replaced_here(store: Store, content: str) -> bool:
    return bool(store.query("SELECT 1 FROM replacements WHERE digest = ?", content))


def unprotected(home: Home, store: Store, folder: Path, path: Path, data: bytes) -> Unprotected:
    """A file's bytes, unless they begin with a replacement of ours. Then the vault has the real photo.

    Cloaking a cloak would be verified against the wrong face. And a slow writer that went on after the replace
    has added to our version what belongs to the original. A replacement from another folder is taken as it is:
    going back to its original could uncover what that folder had covered.
    """
    candidates = store.query(
        "SELECT * FROM replacements WHERE (path = ? OR head = ?) AND size <= ? "
        "ORDER BY path = ? DESC, rowid DESC LIMIT 16",
        *(path, digest(data[:_HEAD]), len(data), path),
    )
    for row in candidates:
        replaced = path_from(row["path"])
        same_file = replaced == path or stamp_at(replaced) is None
        ours = replaced.is_relative_to(folder) and (same_file or len(data) == row["size"])
        if ours and digest(data[: row["size"]]) == row["digest"]:
            with open_vault(home) as vault:
                if stored := vault.find(os.fsdecode(row["original"])):
                    whole = vault.read(stored) + data[row["size"] :]
                    if len(data) == row["size"]:
                        return Unprotected(whole, stored)
                    return Unprotected(whole, completes=(*stored.completes, stored.sha256))
    return Unprotected(data)


def replace_photo(
    home: Home, store: Store, path: Path, stamp: str | None, photo: Unprotected, protected: bytes
) -> str | None:
    """Returns the file's new stamp, as `write_file` does."""
    attributes, content, replacement = Attributes.of(path.lstat()), digest(photo.data), digest(protected)
    original = photo.stored or Original(name_for(path, content), path, content, time.time(), attributes)
    original = replace(original, replaced_by=(replacement,), completes=original.completes or photo.completes)
    with open_vault(home) as vault:
        fresh = vault.find(original.name) is None
        try:
            vault.store(original, photo.data)
            row = (replacement, path, len(protected), digest(protected[:_HEAD]), os.fsencode(original.name))
            store.query("INSERT OR REPLACE INTO replacements VALUES (?, ?, ?, ?, ?)", *row)
            return write_file(path, protected, over=stamp, attributes=attributes)
        except Exception as error:
            # Only when it is certain that the file was not replaced.
            if fresh and (isinstance(error, Changed) or stamp_at(path) == stamp):
                vault.discard(original)
            raise
